#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <ranges>
#include <type_traits>

#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

/// One key's waiting events as a forward range: those of its run, which are `Held`, or those of its chain of `Nodes`.
template <class Event, class Held, class Nodes>
class waiting_range : public std::ranges::view_interface<waiting_range<Event, Held, Nodes>> {
 public:
  class iterator {
   public:
    using value_type = std::remove_const_t<Event>;
    using difference_type = std::ptrdiff_t;
    using reference = Event&;
    using pointer = Event*;
    using iterator_category = std::forward_iterator_tag;

    iterator() = default;
    iterator(typename Held::iterator in_run, const Nodes* nodes, record_id node) noexcept
        : in_run_(in_run), nodes_(nodes), node_(node) {}

    Event& operator*() const noexcept { return node_ == no_record ? *in_run_ : (*nodes_)[node_].event.value; }
    Event* operator->() const noexcept { return std::addressof(**this); }

    iterator& operator++() noexcept {
      if (node_ == no_record) {
        ++in_run_;
      } else {
        node_ = (*nodes_)[node_].newer;
      }
      return *this;
    }

    iterator operator++(int) noexcept {
      const iterator old = *this;
      ++*this;
      return old;
    }

    friend bool operator==(const iterator& a, const iterator& b) noexcept {
      return a.in_run_ == b.in_run_ && a.node_ == b.node_;
    }

   private:
    typename Held::iterator in_run_;
    const Nodes* nodes_ = nullptr;
    record_id node_ = no_record;
  };

  waiting_range() = default;
  explicit waiting_range(Held run) noexcept : run_(run), size_(run.size()) {}
  waiting_range(const Nodes& nodes, record_id newest) noexcept : nodes_(&nodes) {
    for (record_id id = newest; id != no_record; id = nodes[id].older) oldest_ = id, ++size_;
  }

  iterator begin() const noexcept { return {run_.begin(), nodes_, oldest_}; }
  iterator end() const noexcept { return {}; }
  std::size_t size() const noexcept { return size_; }
  /// As for `held_events`.
  auto tail() const noexcept { return run_.tail(); }

 private:
  Held run_;
  const Nodes* nodes_ = nullptr;
  record_id oldest_ = no_record;
  std::size_t size_ = 0;
};

}  // namespace seriate::detail

template <class Event, class Held, class Nodes>
inline constexpr bool std::ranges::enable_borrowed_range<seriate::detail::waiting_range<Event, Held, Nodes>> = true;
