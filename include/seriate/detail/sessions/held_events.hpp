#pragma once

#include <cstddef>
#include <iterator>
#include <span>

namespace seriate::detail {

/// All the events of one key as a forward range: its backlog, which is nearly always empty, and then its block.
template <class Event, class BacklogIterator>
class held_events {
 public:
  class iterator {
   public:
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;
    using reference = Event&;
    using pointer = Event*;
    using iterator_category = std::forward_iterator_tag;

    iterator() = default;
    iterator(BacklogIterator backlog, std::size_t backlog_size, Event* block) noexcept
        : backlog_(backlog), backlog_left_(backlog_size), block_(block) {}

    Event& operator*() const noexcept { return backlog_left_ != 0 ? backlog_->second : *block_; }
    Event* operator->() const noexcept { return std::addressof(**this); }

    iterator& operator++() noexcept {
      if (backlog_left_ != 0) {
        ++backlog_;
        --backlog_left_;
      } else {
        ++block_;
      }
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    friend bool operator==(const iterator& a, const iterator& b) noexcept {
      return a.block_ == b.block_ && a.backlog_left_ == b.backlog_left_;
    }

   private:
    BacklogIterator backlog_{};
    std::size_t backlog_left_ = 0;
    Event* block_ = nullptr;
  };

  held_events(BacklogIterator backlog, std::size_t backlog_size, std::span<Event> block) noexcept
      : backlog_(backlog), backlog_size_(backlog_size), block_(block) {}

  iterator begin() const noexcept { return {backlog_, backlog_size_, block_.data()}; }
  iterator end() const noexcept { return {backlog_, 0, block_.data() + block_.size()}; }
  std::size_t size() const noexcept { return backlog_size_ + block_.size(); }

 private:
  BacklogIterator backlog_;
  std::size_t backlog_size_;
  std::span<Event> block_;
};

}  // namespace seriate::detail
