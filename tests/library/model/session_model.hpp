// What a session_buffer must do, by sorting each key's events and walking them. It shares no logic with the library.
//
// The order across keys is the buffer's to choose, so the model does not deliver. It says which session a key owes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include <seriate/types/delivery.hpp>
#include <seriate/types/session.hpp>
#include <seriate/types/stats.hpp>

#include "events.hpp"

namespace model {

using seriate::close_reason;
using nanoseconds = std::int64_t;

/// A policy that cuts. It has `deadline`, `ends` or `most_bytes`.
struct cut_rule {
  close_reason reason;
  std::function<moment(moment first, moment last)> deadline;
  std::function<bool(const record& event, std::size_t count)> ends;
  std::size_t most_bytes = 0;  // An event counts for `heap_bytes_of` its id.
};

struct timeout_rule {
  close_reason reason;
  nanoseconds span;
  bool from_first_arrival;
};

struct bounds {
  std::size_t events = seriate::no_limit;
  std::size_t keys = seriate::no_limit;
  std::size_t bytes = seriate::no_limit;
  std::size_t events_per_key = seriate::no_limit;
};

struct session_rules {
  moment highest = 0;
  bool ranked = false;
  std::vector<cut_rule> cuts;
  std::vector<timeout_rule> timeouts;
  bounds capacity;
  bool keeps_recency = false;
  std::function<std::size_t(const record&)> event_bytes;
  std::function<std::size_t(std::uint64_t key)> key_bytes;
};

struct delivered_session {
  std::uint64_t key = 0;
  close_reason reason = close_reason::custom;
  bool had_stragglers = false;
  records events;
  std::optional<close_reason> forced_by;

  friend bool operator==(const delivered_session&, const delivered_session&) = default;
  friend std::ostream& operator<<(std::ostream& out, const delivered_session& s) {
    return out << to_string(s.reason) << " by " << (s.forced_by ? to_string(*s.forced_by) : "itself")
               << (s.had_stragglers ? " with stragglers: " : ": ") << s.events;
  }
};

enum class call_kind { advance, tick, flush, close };

struct call {
  call_kind kind = call_kind::flush;
  moment watermark = 0;
  nanoseconds now = 0;
  std::uint64_t key = 0;
  std::size_t limit = seriate::no_limit;
};

class session_model {
 public:
  struct held {
    records events;
    bool had_stragglers = false;
    bool evicting = false;
    std::uint32_t last_push = 0;
    std::optional<nanoseconds> first_stamp;
    std::optional<nanoseconds> last_stamp;
  };

  explicit session_model(session_rules rules) : rules_(std::move(rules)) {}

  /// Returns whether the event is accepted.
  bool push(const record& event);

  /// Returns the number of its events.
  std::size_t erase(std::uint64_t key);
  void set_rules(session_rules rules) { rules_ = std::move(rules); }

  void begin(const call& next);
  /// The session that `key` may deliver now, in the call that has begun.
  std::optional<delivered_session> offer(std::uint64_t key);
  void remove(const delivered_session& session, std::size_t count);
  /// Whether the call that has begun has anything left to deliver.
  [[nodiscard]] bool owes_more() const;

  /// The process starts again under another clock.
  void restart() { last_tick_.reset(); }
  void set_evicting(std::uint64_t key, bool evicting) { keys_.at(key).evicting = evicting; }

  /// The last time at which no session is due yet.
  [[nodiscard]] std::optional<moment> earliest_deadline() const;
  /// The first argument of `tick` that closes a key.
  [[nodiscard]] std::optional<nanoseconds> earliest_timeout() const;
  [[nodiscard]] bool awaits_stamp() const;

  [[nodiscard]] const session_rules& rules() const { return rules_; }
  [[nodiscard]] const std::map<std::uint64_t, held>& keys() const { return keys_; }
  [[nodiscard]] moment watermark() const { return watermark_; }
  [[nodiscard]] const seriate::stats& stats() const { return stats_; }
  [[nodiscard]] std::size_t size() const { return stats_.pushed - stats_.late - stats_.delivered - stats_.erased; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  struct ending {
    moment deadline;
    close_reason reason;
    bool by_count;
  };
  struct first_session {
    std::size_t size;
    ending end;
  };
  struct expiry {
    nanoseconds at;
    close_reason reason;
  };

  [[nodiscard]] ending ending_of(moment first, const record& last, std::size_t count, std::size_t bytes) const;
  [[nodiscard]] first_session walk(const records& events) const;
  [[nodiscard]] std::optional<expiry> expiry_of(const held& state) const;
  [[nodiscard]] std::optional<close_reason> forced_reason(std::uint64_t key, const held& state) const;
  [[nodiscard]] bool is_due(std::uint64_t key, const held& state) const;
  [[nodiscard]] bool is_condemned(const held& state) const;
  [[nodiscard]] bool is_over_capacity() const;
  [[nodiscard]] bool enforces_capacity() const;
  [[nodiscard]] bool any_key_must_leave() const;
  bool is_victim(std::uint64_t key);
  void drop_front(std::uint64_t key, std::size_t count);

  session_rules rules_;
  std::map<std::uint64_t, held> keys_;
  std::map<std::uint32_t, std::uint64_t> by_last_push_;
  moment watermark_ = 0;
  seriate::stats stats_;
  std::size_t bytes_ = 0;
  nanoseconds elapsed_ = 0;
  std::optional<nanoseconds> last_tick_;
  call call_;
  bool only_victims_remain_ = false;  // Spares a scan of all keys for each victim.
};

}  // namespace model
