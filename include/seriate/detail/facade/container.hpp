// The public calls that the containers share. Each checks its use, and passes the work on to a core.
//
// The namespace has no functions, so a container brings none of the library's into a user's argument-dependent lookup.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <utility>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/support/core_access.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail::facade {

// NOLINTBEGIN(bugprone-crtp-constructor-accessibility): the containers inherit these constructors

/// `Self` inherits the constructor from a `holder`, which is a `lazy_core`.
template <class Self, class Holder, class Time, class Progress>
class container {
 public:
  using time_type = Time;
  using allocator_type = typename Holder::allocator_type;

  explicit container(Holder&& state) : core_(std::move(state)) {}

  bool empty() const noexcept { return size() == 0; }
  /// The number of events, or of timers, that are held.
  std::size_t size() const noexcept { return core_.ask(&core::size); }
  allocator_type get_allocator() const noexcept { return core_.allocator(); }

  /// No `advance` to an earlier time would deliver anything; empty if none would at all. It may be early.
  std::optional<Time> next_advance() const noexcept { return core_.ask(&core::next_advance); }

  /// Gives back all spare memory at once. O(size); if it throws, nothing has changed.
  void shrink_to_fit() { core_.shrink_to_fit(); }

  /// The state that belongs to no event or timer.
  Progress progress() const noexcept { return core_.ask(&core::progress); }
  /// Puts that back. Call it first, on an empty container.
  void restore(const Progress& saved) { core_.outside_callback().restore(saved); }

  /// A new container with the same settings, functors and allocator.
  Self empty_clone() const { return Self(core_.empty_clone()); }
  /// Exchanges all contents with a container that came from `empty_clone`.
  void swap_state(Self& other) noexcept { core_.swap_state(static_cast<container&>(other).core_); }

 protected:
  using holder = Holder;
  using core = typename Holder::core_type;
  /// False after a mistake has been reported.
  static constexpr bool valid = !std::is_same_v<core, stand_in>;

  Holder core_;

 private:
  friend struct seriate::detail::core_access;
};

/// A container of events that a watermark releases.
template <class Self, class Holder, class Event, class Time>
class buffer : public container<Self, Holder, Time, seriate::progress<Time>> {
  using base = container<Self, Holder, Time, seriate::progress<Time>>;

 public:
  using event_type = Event;
  using base::base;

  /// Holds the event unless it is late, in which case it is not moved from. If this throws, nothing has changed.
  [[nodiscard]] push_result push(const Event& event) { return push_one(event); }
  [[nodiscard]] push_result push(Event&& event) { return push_one(std::move(event)); }

  /// The fast path: equals single pushes in order, with `on_late(event)` for each late one. It moves from rvalue
  /// elements, and from a container passed as an rvalue. If it throws, `stats().pushed` tells how far it came.
  template <std::ranges::input_range Range, class OnLate>
  void push_range(Range&& events, OnLate&& on_late) {
    if constexpr (base::valid && detail::check_range<Range, Event>() &&
                  detail::check_callback<OnLate, element_of<Range>>()) {
      this->core_.outside_callback().push_range(std::forward<Range>(events), on_late);
    }
  }

  /// The size of what is held, with what the events' `heap_bytes` hook reports. Spare room does not count.
  std::size_t bytes() const noexcept { return this->core_.ask(&base::core::bytes); }
  Time watermark() const noexcept { return this->progress().watermark; }
  seriate::stats stats() const noexcept { return this->progress().stats; }

 private:
  template <class Source>
  SERIATE_INLINE push_result push_one([[maybe_unused]] Source&& event) {
    if constexpr (base::valid) return this->core_.outside_callback().push(std::forward<Source>(event));
    return push_result::late;
  }
};

// NOLINTEND(bugprone-crtp-constructor-accessibility)

}  // namespace seriate::detail::facade
