#pragma once

#include <cstddef>
#include <iterator>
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
  class iterator {
   public:
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;
    using reference = Event&;
    using pointer = Event*;
    using iterator_category = std::forward_iterator_tag;

    iterator() = default;
    iterator(std::span<Event> head, std::span<const Run> runs, std::span<Event> tail) noexcept
        : at_(head.data()), end_(head.data() + head.size()), runs_(runs), tail_(tail) {
      if (at_ == end_) next_piece();
    }

    Event& operator*() const noexcept { return *at_; }
    Event* operator->() const noexcept { return at_; }

    iterator& operator++() noexcept {
      if (++at_ == end_) next_piece();
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    friend bool operator==(const iterator& a, const iterator& b) noexcept { return a.at_ == b.at_; }

   private:
    /// No run is empty.
    void next_piece() noexcept {
      if (!runs_.empty()) {
        at_ = runs_.front().begin, end_ = runs_.front().end;
        runs_ = runs_.subspan(1);
      } else {
        at_ = tail_.empty() ? nullptr : tail_.data(), end_ = tail_.data() + tail_.size();
        tail_ = {};
      }
    }

    Event* at_ = nullptr;  // Null at the end.
    Event* end_ = nullptr;
    std::span<const Run> runs_;
    std::span<Event> tail_;
  };

  held_events() = default;
  held_events(std::span<Event> head, std::span<const Run> runs, std::span<Event> tail, std::size_t size) noexcept
      : head_(head), runs_(runs), tail_(tail), size_(size) {}

  iterator begin() const noexcept { return {head_, runs_, tail_}; }
  iterator end() const noexcept { return {}; }
  std::size_t size() const noexcept { return size_; }

  /// The contiguous events that the range ends with. Those that came since the last sorting are among them.
  std::span<Event> tail() const noexcept { return tail_; }

 private:
  std::span<Event> head_;
  std::span<const Run> runs_;
  std::span<Event> tail_;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail

template <class Event, class Run>
inline constexpr bool std::ranges::enable_borrowed_range<seriate::detail::held_events<Event, Run>> = true;
