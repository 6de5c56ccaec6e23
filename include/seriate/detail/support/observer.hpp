// How a container tells a checkpoint what changes. Without a checkpoint the pointer to the observer is null, and the
// container pays one predictable branch. No call throws or changes the container.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <seriate/detail/support/config.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

class observer : pinned {
 public:
  virtual ~observer() = default;

  /// What it observes is being destroyed, or its contents are being moved elsewhere. No call follows.
  virtual void abandoned() noexcept = 0;
};

/// For a container of numbered records, such as timers.
class record_observer : public observer {
 public:
  /// The record has come, gone or changed, or is about to. A needless call does no harm.
  virtual void changed(std::uint32_t id) noexcept = 0;
};

/// For records that each hold a key and its events. `changed` covers a new key, an appended event, and any change to
/// the key's other state. Each call here also counts as `changed`.
class key_observer : public record_observer {
 public:
  /// The key has become the most recently pushed to, in a table that keeps that order.
  virtual void touched(std::uint32_t id) noexcept = 0;
  /// Its events are about to change places, or to be handed to a callback.
  virtual void sorting(std::uint32_t id) noexcept = 0;
  /// Its `count` oldest events have left, and the key stays.
  virtual void removed(std::uint32_t id, std::size_t count) noexcept = 0;
  /// The key is leaving.
  virtual void erased(std::uint32_t id) noexcept = 0;
  /// The key now has the number `to`, which was vacant.
  virtual void moved(std::uint32_t from, std::uint32_t to) noexcept = 0;
};

/// For a queue that events leave in order.
template <class Event>
class queue_observer : public observer {
 public:
  /// This is now held. Calls are in the order of arrival.
  virtual void added(const Event* event) noexcept = 0;
  /// These, which are the oldest and in order, are about to be handed to a callback.
  virtual void leaving(std::span<const Event> events) noexcept = 0;
};

/// A container's pointer to its observer.
template <class Observer>
class observed_by : pinned {
 public:
  ~observed_by() { abandon(); }

  explicit operator bool() const noexcept { return observer_ != nullptr; }
  /// Calls that member of the observer, if there is one.
  template <auto Member>
  SERIATE_INLINE void tell(auto... arguments) const noexcept {
    if (observer_ != nullptr) [[unlikely]] {
      (observer_->*Member)(arguments...);
    }
  }

  Observer* get() const noexcept { return observer_; }
  void set(Observer* watcher) noexcept { observer_ = watcher; }

  void abandon() noexcept {
    if (observer_ != nullptr) observer_->abandoned();
    observer_ = nullptr;
  }

 private:
  Observer* observer_ = nullptr;
};

}  // namespace seriate::detail
