#pragma once

#include <cstddef>
#include <span>

#include <seriate/detail/support/config.hpp>
#include <seriate/types/close_reason.hpp>

namespace seriate {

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
