// The waiting events of all keys of a `fold_buffer`, in the order of their arrival.
//
// An event lies in a *node*, which has a number and never moves. A node is *dead* once its event has left, and a page
// of nodes is dropped when it and all before it are dead. Each node also names the one before it of the same key. Such
// a *chain* is known by its newest node and by how many are alive, so a node that dies is not unlinked.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/support/effort.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/record_id.hpp>

namespace seriate::detail {

/// The low bits of a node's number, which tell apart all that exist.
using node_id = std::uint32_t;

/// Its owner removes all events before destroying it.
template <class Event, class Allocator>
class event_log : pinned {
 public:
  struct node {
    uninitialized<Event> event;
    record_id owner;  // The key's record, or `no_record` if the node is dead.
    node_id older;
  };

  struct page {
    node* nodes;
    std::uint32_t dead;
    bool ends_region;
  };

  /// It is valid until a page is added or dropped.
  struct place {
    node* held;
    page* home;
  };

  static constexpr std::size_t page_size = std::bit_floor(std::clamp<std::size_t>(8192 / sizeof(node), 4, 128));

  explicit event_log(const Allocator& allocator) : allocator_(allocator), pages_(allocator), regions_(allocator) {}

  ~event_log() {
    for (const std::span<line> each : regions_) release(each);
    release(spare_);
  }

  std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - removed_); }
  std::size_t heap_bytes() const noexcept { return heap_bytes_; }

  /// The nodes from `first` to `end` exist.
  std::uint64_t first() const noexcept { return first_; }
  std::uint64_t end() const noexcept { return end_; }

  SERIATE_INLINE place operator[](std::uint64_t number) const noexcept {
    page* const home = pages_.begin() + static_cast<node_id>(number - first_) / page_size;
    return {home->nodes + number % page_size, home};
  }

  SERIATE_INLINE bool is_full() const noexcept { return next_ == page_end_; }

  SERIATE_NOINLINE void add_page() {
    if (end_ - first_ > no_record - page_size)
      fail<std::length_error>("seriate: too many waiting events (the limit is 2^32)");
    page* const fresh = pages_.make_room(1);
    if (pages_left_ == 0) add_region();
    *fresh = {next_, 0, --pages_left_ == 0};
    pages_.extend(1);
    page_end_ = next_ + page_size;
  }

  /// Adds an event after the node `older` of its key, and returns its own. Or it throws and adds nothing. It is not
  /// full.
  template <class Source>
  SERIATE_INLINE node_id push(record_id owner, node_id older, Source&& event) {
    node* const fresh = ::new (static_cast<void*>(next_)) node;
    detail::construct(allocator_, std::addressof(fresh->event.value), std::forward<Source>(event));
    fresh->owner = owner;
    fresh->older = older;
    next_ = fresh + 1;
    heap_bytes_ += detail::heap_bytes_of_one(fresh->event.value);
    detail::prefetch_bytes<lesser<std::size_t>(sizeof(node), 256)>(fresh, 1024);
    return static_cast<node_id>(end_++);
  }

  /// Destroys a node's event, which owned `heap_bytes`.
  SERIATE_INLINE void remove(place gone, std::size_t heap_bytes) noexcept {
    std::destroy_at(std::addressof(gone.held->event.value));
    gone.held->owner = no_record;
    ++gone.home->dead;
    ++removed_;
    heap_bytes_ -= heap_bytes;
  }

  /// A callback has changed what a held event owns.
  void recount(std::size_t heap_bytes_before, std::size_t heap_bytes) noexcept {
    heap_bytes_ += heap_bytes - heap_bytes_before;
  }

  /// Calls `visit(place)` for the newest `count` live nodes of a chain, from the newest.
  void for_each(node_id newest, std::size_t count, auto&& visit) const {
    for (node_id id = newest; count != 0;) {
      const place each = (*this)[id];
      id = each.held->older;
      if (each.held->owner == no_record) continue;
      --count;
      visit(each);
    }
  }

  /// Drops up to `most` dead pages.
  SERIATE_INLINE void drop_dead(std::size_t most) noexcept {
    for (; most != 0 && !pages_.empty() && pages_.begin()->dead == page_size; --most) drop_page();
  }

 private:
  using line = line_for<node>;

  static constexpr std::size_t page_bytes = page_size * sizeof(node);

  /// A *region* is one allocation of pages. It takes up to a sixteenth of what is held, and so in time a huge page.
  void add_region() {
    std::span<line>* const fresh = regions_.make_room(1);
    const std::size_t share = lesser(std::bit_floor(size() * sizeof(node) / 16), huge_page);
    const std::size_t lines = (greater(share, page_bytes) + sizeof(line) - 1) / sizeof(line);
    if (spare_.size() != lines) {
      release(std::exchange(spare_, {}));
      spare_ = {detail::allocate<line>(allocator_, lines), lines};
    }
    next_ = page_end_ = reinterpret_cast<node*>(spare_.data());
    pages_left_ = spare_.size_bytes() / page_bytes;
    std::construct_at(fresh, std::exchange(spare_, {}));
    regions_.extend(1);
  }

  SERIATE_NOINLINE void drop_page() noexcept {
    if (pages_.begin()->ends_region) {
      release(std::exchange(spare_, *regions_.begin()));
      regions_.pop_front(1);
    }
    pages_.pop_front(1);
    first_ += page_size;
  }

  void release(std::span<line> region) noexcept { detail::deallocate(allocator_, region.data(), region.size()); }

  std::uint64_t end_ = 0;
  std::size_t heap_bytes_ = 0;
  node* next_ = nullptr;
  node* page_end_ = nullptr;
  std::uint64_t first_ = 0;
  std::uint64_t removed_ = 0;
  std::size_t pages_left_ = 0;  // In the last region.
  [[no_unique_address]] Allocator allocator_;
  fifo<page, Allocator> pages_;
  fifo<std::span<line>, Allocator> regions_;
  std::span<line> spare_;  // The last to be dropped, which spares the system a page's clearing.
};

}  // namespace seriate::detail
