// What a fold_buffer must do, with each key's events in a sorted list. It shares no logic with the library.
//
// The order across keys is the buffer's to choose, so the model does not deliver. It checks each callback as it comes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "model/session_model.hpp"

namespace model {

/// What `on_event` does with its `fold_control`.
struct steering {
  bool finishes = false;
  std::optional<moment> deadline;
};

/// A session as `on_session` sees it. The state of these tests is the list of the events folded.
struct folded_session {
  delivered_session session;
  moment first;
  moment last;
};

class fold_model {
 public:
  struct held {
    records waiting;
    records folded;  // Those of the open session.
    std::optional<moment> deadline;
    std::optional<close_reason> ended;
    moment last = 0;
    bool had_stragglers = false;
  };

  explicit fold_model(session_rules rules) : rules_(std::move(rules)) {}

  /// Returns whether the event is accepted.
  bool push(const record& event);
  std::size_t erase(std::uint64_t key);
  void advance(moment watermark) { watermark_ = std::max(watermark_, watermark); }

  /// These throw unless that is the key's next step, and it is due or `forced`.
  void expect_event(const record& event, const records& state, bool forced) const;
  void expect_session(const folded_session& seen, std::optional<close_reason> forced) const;

  void fold(std::uint64_t name, const steering& steered);
  void end_session(std::uint64_t name, close_reason reason);

  /// The last watermark at which nothing is due, if anything ever will be.
  [[nodiscard]] std::optional<moment> earliest_deadline() const;

  [[nodiscard]] const std::map<std::uint64_t, held>& keys() const { return keys_; }
  [[nodiscard]] moment watermark() const { return watermark_; }
  [[nodiscard]] const seriate::stats& stats() const { return stats_; }
  [[nodiscard]] std::size_t size() const {
    return static_cast<std::size_t>(stats_.pushed - stats_.late - stats_.delivered - stats_.erased);
  }

 private:
  struct step {
    moment due;
    bool folds;
    std::optional<close_reason> reason;  // Of a session that ends, if anything but force would end it.
  };

  [[nodiscard]] step next_step(const held& key) const;

  session_rules rules_;
  std::map<std::uint64_t, held> keys_;
  moment watermark_ = 0;
  seriate::stats stats_;
};

}  // namespace model
