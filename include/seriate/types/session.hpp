// A delivered session, and why it ended.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include <seriate/detail/support/config.hpp>

namespace seriate {

/// Why a session ended: a policy of that name, a call of `flush` or `close`, a user's own policy (`custom`), or a
/// `fold_buffer`'s `on_event`, which `finished` it or gave it a deadline at which it `timed_out`.
/// Snapshots count sessions by these numbers, so a new reason goes at the end.
enum class close_reason : std::uint8_t {
  inactivity,
  max_age,
  max_events,
  terminal,
  idle,
  max_wait,
  capacity,
  flush,
  closed,
  custom,
  max_bytes,
  finished,
  timed_out,
  window
};

namespace detail {

/// A reason with its name, which a user's policy may choose.
struct cause {
  close_reason reason;
  std::string_view name;
};

inline constexpr auto causes = [] {
  constexpr std::array names{"inactivity", "max_age", "max_events", "terminal",  "idle",     "max_wait",  "capacity",
                             "flush",      "closed",  "custom",     "max_bytes", "finished", "timed_out", "window"};
  std::array<cause, names.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = {static_cast<close_reason>(i), names[i]};
  return all;
}();

constexpr const cause& cause_of(close_reason reason) noexcept { return causes[static_cast<std::size_t>(reason)]; }

}  // namespace detail

constexpr std::string_view to_string(close_reason reason) noexcept { return detail::cause_of(reason).name; }

/// What any delivered session says about its end.
class session_outcome {
 public:
  /// What cut it from the events after it, or else what forced it out.
  close_reason reason() const noexcept { return why_->reason; }
  /// The name of that reason, or the one that a user's policy declares.
  std::string_view reason_name() const noexcept { return why_->name; }

  /// What made it leave before it was due, so that events of it may be still to come. Empty if it was due.
  std::optional<close_reason> forced_by() const noexcept {
    return forced_ != nullptr ? std::optional(forced_->reason) : std::nullopt;
  }
  std::string_view forced_by_name() const noexcept { return forced_ != nullptr ? forced_->name : std::string_view(); }

  /// Whether the key took an event from behind the watermark since it was last empty. If so, a part of this session
  /// may have been delivered before.
  bool had_stragglers() const noexcept { return had_stragglers_; }

  session_outcome(const detail::cause* why, const detail::cause* forced, bool had_stragglers) noexcept
      : why_(why), forced_(forced), had_stragglers_(had_stragglers) {}

 private:
  const detail::cause* why_;
  const detail::cause* forced_;
  bool had_stragglers_;
};

/// What a `session_buffer` hands to a callback. It and its events are valid until the callback returns.
template <class Key, class Event>
class session : public session_outcome {
 public:
  session(const Key& key, std::span<Event> events, session_outcome end) noexcept
      : session_outcome(end), key_(&key), events_(events) {}
  /// For testing a callback.
  session(const Key& key, std::span<Event> events, close_reason reason, bool had_stragglers) noexcept
      : session(key, events, {&detail::cause_of(reason), nullptr, had_stragglers}) {}

  // What a callback does to a copy would be lost.
  session(const session&) = delete;
  session& operator=(const session&) = delete;
  ~session() = default;

  const Key& key() const noexcept { return *key_; }

  /// In order, and never empty.
  std::span<const Event> events() const noexcept { return events_; }

  /// The events that leave the buffer, to move from. After this they count as delivered even if the callback throws.
  std::span<Event> take() noexcept {
    taken_ = true;
    return events_.first(events_.size() - kept_);
  }

  /// Leaves the last `count` events in the buffer, to be cut anew as if the others had never been held.
  /// Throws `std::invalid_argument` after `take`, or if no event would leave.
  void keep_last(std::size_t count) {
    detail::require(count < events_.size(), "seriate: keep_last must let at least one event go");
    detail::require(!taken_, "seriate: keep_last must come before take");
    kept_ = count;
  }

  std::size_t kept() const noexcept { return kept_; }
  bool taken() const noexcept { return taken_; }

 private:
  const Key* key_;
  std::span<Event> events_;
  std::size_t kept_ = 0;
  bool taken_ = false;
};

}  // namespace seriate
