// What a `fold_buffer` shows its callbacks, and its state hooks.
#pragma once

#include <cstddef>
#include <optional>

#include <seriate/types/session.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

/// The `State` of a `fold_buffer` that only puts each key's events in order.
struct no_state {
  void serialize(auto& /*archive*/, unsigned /*version*/) {}
};

/// What `on_event` may take as its last argument, to steer the session that the event is in.
template <time_type Time>
class fold_control {
 public:
  fold_control(Time first, std::optional<Time> deadline) noexcept : first_(first), deadline_(deadline) {}

  /// The time of the session's first event.
  Time first() const noexcept { return first_; }

  /// Ends the session with this event, for the reason `finished`.
  void finish() noexcept { is_finished_ = true; }
  bool is_finished() const noexcept { return is_finished_; }

  /// Gives the session a deadline of its own, beside the policy's. No later event joins it, and once the watermark has
  /// passed that time it ends, for the reason `timed_out`. The deadline stays until it is set again or cleared.
  void set_deadline(Time deadline) noexcept { deadline_ = deadline; }
  void clear_deadline() noexcept { deadline_.reset(); }
  std::optional<Time> deadline() const noexcept { return deadline_; }

 private:
  Time first_;
  std::optional<Time> deadline_;
  bool is_finished_ = false;
};

/// What `on_session` gets. It is valid until the callback returns.
template <class Key, class State, time_type Time>
class fold_session : public session_outcome {
 public:
  fold_session(const Key& key, State& state, Time first, Time last, session_outcome outcome) noexcept
      : session_outcome(outcome), key_(&key), state_(&state), first_(first), last_(last) {}

  const Key& key() const noexcept { return *key_; }
  /// It is destroyed afterwards, so the callback may move from it.
  State& state() const noexcept { return *state_; }
  /// The times of its first and last events.
  Time first() const noexcept { return first_; }
  Time last() const noexcept { return last_; }

 private:
  const Key* key_;
  State* state_;
  Time first_;
  Time last_;
};

/// How far a key of a `fold_buffer` has been folded. Without an open session, only `last` means anything.
template <time_type Time>
struct fold_progress {
  Time first = time_traits<Time>::lowest();
  Time last = time_traits<Time>::lowest();  ///< Of the last event that was folded. An earlier one is late.
  std::size_t events = 0;                   ///< Counted only under a policy that needs it, as are the bytes.
  std::size_t bytes = 0;
  std::optional<Time> deadline{};  ///< The session's own.
  unsigned ended_by = 0;           ///< 0 while it goes on, 1 if `on_event` finished it, or 2 + its policy's place.

  friend bool operator==(const fold_progress&, const fold_progress&) = default;
};

}  // namespace seriate
