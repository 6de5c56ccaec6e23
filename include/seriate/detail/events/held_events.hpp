#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>

namespace seriate::detail {

/// Some sorted events, in an allocation of their own.
template <class Event>
struct sorted_run {
  Event* begin;
  Event* end;
};

/// All the events of one key as a forward range: a `head`, any number of runs, and a `tail`. Nearly always, the tail
/// is all that there is. `Run` is derived from `sorted_run`.
template <class Event, class Run>
class held_events : public std::ranges::view_interface<held_events<Event, Run>> {
 public:
  struct iterator {
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;

    Event& operator*() const noexcept { return *at; }
    Event* operator->() const noexcept { return at; }
    bool operator==(const iterator& other) const noexcept { return at == other.at; }

    iterator& operator++() noexcept {
      if (++at == end) next_piece();
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    /// No run is empty.
    void next_piece() noexcept {
      if (!runs.empty()) {
        *this = {runs.front().begin, runs.front().end, runs.subspan(1), tail};
      } else {
        *this = {tail.empty() ? nullptr : tail.data(), tail.data() + tail.size()};
      }
    }

    Event* at = nullptr;  // Null at the end.
    Event* end = nullptr;
    std::span<const Run> runs{};
    std::span<Event> tail{};
  };

  held_events() = default;
  held_events(std::span<Event> head, std::span<const Run> runs, std::span<Event> tail, std::size_t size) noexcept
      : first_{head.data(), head.data() + head.size(), runs, tail}, tail_(tail), size_(size) {
    if (head.empty()) first_.next_piece();
  }

  iterator begin() const noexcept { return first_; }
  iterator end() const noexcept { return {}; }
  std::size_t size() const noexcept { return size_; }

  /// The contiguous events that the range ends with. Those that came since the last sorting are among them.
  std::span<Event> tail() const noexcept { return tail_; }

 private:
  iterator first_;
  std::span<Event> tail_;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail

template <class Event, class Run>
inline constexpr bool std::ranges::enable_borrowed_range<seriate::detail::held_events<Event, Run>> = true;
