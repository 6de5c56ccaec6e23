// Which key the `capacity` policy closes next.
#pragma once

#include <cstddef>

#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/evict/policy.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

/// A key's part of it.
struct recency_links {
  record_id older = no_record;
  record_id newer = no_record;
  bool evicting = false;  // Some of its sessions have been evicted, and the rest must follow.
  bool listed = false;    // As a suspect. It outlives the key, so that no record is listed twice.
};

/// Keeps the keys in the order of their last push, and a list of suspects, which go first if they are still over their
/// own limit or half evicted when their turn comes. Each record of `Records` has `recency_links links`.
template <class Records, class Allocator>
class eviction_queue {
 public:
  eviction_queue(const Allocator& allocator, const Records& keys, evict::limits limits)
      : keys_(&keys), limits_(limits), suspects_(allocator) {}

  record_id oldest() const noexcept { return oldest_; }
  void set_limits(evict::limits limits) noexcept { limits_ = limits; }

  /// Makes the next `add`, `touch` or `suspect` unable to throw.
  SERIATE_INLINE void reserve() { suspects_.make_room(1); }

  /// For a key that is in no order yet, and has `size` events.
  SERIATE_INLINE void add(record_id id, std::size_t size) noexcept {
    links(id).older = newest_;
    links(id).newer = no_record;
    (newest_ == no_record ? oldest_ : links(newest_).newer) = id;
    newest_ = id;
    if (size > limits_.events_per_key) suspect(id);
  }

  SERIATE_INLINE void remove(record_id id) noexcept {
    unlink(id);
    links(id).evicting = false;
  }

  /// The key keeps its place in the order.
  void move(record_id from, record_id to) noexcept {
    const recency_links old = links(from);
    links(to) = {old.older, old.newer, old.evicting, links(to).listed};
    (old.older == no_record ? oldest_ : links(old.older).newer) = to;
    (old.newer == no_record ? newest_ : links(old.newer).older) = to;
    links(from).evicting = false;
    if (old.listed) suspect(to);
  }

  /// Notes a push that left the key with `size` events.
  SERIATE_INLINE void touch(record_id id, std::size_t size) noexcept {
    unlink(id);
    add(id, size);
  }

  void suspect(record_id id) noexcept {
    if (!std::exchange(links(id).listed, true)) suspects_.push_back(id);
  }

  bool may_evict(std::size_t events, std::size_t bytes) const noexcept {
    return !suspects_.empty() || events > limits_.events || keys_->size() > limits_.keys || bytes > limits_.bytes;
  }

  /// The key to close next, or `no_record`. Each suspect that is cleared costs one of `effort`.
  record_id victim(std::size_t events, std::size_t bytes, std::size_t& effort, auto size_of) {
    for (; !suspects_.empty(); suspects_.forget_back(1), detail::spend(effort, 1)) {
      const record_id id = suspects_.back();
      if (keys_->in_use(id) && (links(id).evicting || size_of(id) > limits_.events_per_key)) return id;
      if (effort == 0) return no_record;
      if (id < keys_->limit()) links(id).listed = false;
    }
    suspects_.trim(4096);
    return may_evict(events, bytes) ? oldest_ : no_record;
  }

 private:
  recency_links& links(record_id id) const noexcept { return (*keys_)[id].links; }

  SERIATE_INLINE void unlink(record_id id) noexcept {
    const recency_links gone = links(id);
    (gone.older == no_record ? oldest_ : links(gone.older).newer) = gone.newer;
    (gone.newer == no_record ? newest_ : links(gone.newer).older) = gone.older;
  }

  const Records* keys_;
  evict::limits limits_;
  record_id oldest_ = no_record;
  record_id newest_ = no_record;
  fifo<record_id, Allocator> suspects_;
};

}  // namespace seriate::detail
