#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <memory>
#include <ranges>
#include <type_traits>

#include <seriate/detail/fold/event_log.hpp>

namespace seriate::detail {

/// One key's waiting events as a forward range: those of its run, which are `Held`, or those of its chain in a `Log`.
template <class Event, class Held, class Log>
class waiting_range : public std::ranges::view_interface<waiting_range<Event, Held, Log>> {
 public:
  class iterator {
   public:
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;
    using reference = Event&;
    using pointer = Event*;
    using iterator_category = std::forward_iterator_tag;

    iterator() = default;
    iterator(typename Held::iterator in_run, const Log* log, node_id newest, std::size_t in_chain) noexcept
        : in_run_(in_run), log_(log), newest_(newest), left_(in_chain) {
      if (left_ != 0) look_ahead();
    }

    Event& operator*() const noexcept { return left_ == 0 ? *in_run_ : *ahead_[(left_ - 1) % ahead_.size()]; }
    Event* operator->() const noexcept { return std::addressof(**this); }

    iterator& operator++() noexcept {
      if (left_ == 0) {
        ++in_run_;
      } else if (--left_ % ahead_.size() == 0) {
        look_ahead();
      }
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    friend bool operator==(const iterator& a, const iterator& b) noexcept {
      return a.in_run_ == b.in_run_ && a.left_ == b.left_;
    }

   private:
    /// A chain is short, and leads from the newest to the oldest. So each walk notes the last few that it meets.
    void look_ahead() noexcept {
      std::size_t place = 0;
      log_->for_each(newest_, left_,
                     [&](auto at) { ahead_[place++ % ahead_.size()] = std::addressof(at.held->event.value); });
    }

    typename Held::iterator in_run_;
    const Log* log_ = nullptr;
    node_id newest_ = 0;
    std::size_t left_ = 0;
    std::array<Event*, 8> ahead_{};
  };

  waiting_range() = default;
  explicit waiting_range(Held run) noexcept : run_(run), size_(run.size()) {}
  waiting_range(const Log& log, node_id newest, std::size_t size) noexcept : log_(&log), newest_(newest), size_(size) {}

  iterator begin() const noexcept { return {run_.begin(), log_, newest_, log_ != nullptr ? size_ : 0}; }
  iterator end() const noexcept { return {}; }
  std::size_t size() const noexcept { return size_; }
  /// As for `held_events`.
  auto tail() const noexcept { return run_.tail(); }

 private:
  Held run_;
  const Log* log_ = nullptr;
  node_id newest_ = 0;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail

template <class Event, class Held, class Log>
inline constexpr bool std::ranges::enable_borrowed_range<seriate::detail::waiting_range<Event, Held, Log>> = true;
