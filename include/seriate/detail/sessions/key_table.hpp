// The keys that a session buffer holds: their records, their events, and everything that indexes them.
// It keeps those in step as events come and go, and leaves it to its user when they do.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include <seriate/detail/keys/key_index.hpp>
#include <seriate/detail/sessions/block_sizer.hpp>
#include <seriate/detail/sessions/session_settings.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/detail/timers/deadlines.hpp>

namespace seriate::detail {

template <class Settings, class Allocator>
class key_table : pinned {
 protected:
  using event_type = typename Settings::event_type;
  using key_type = typename Settings::key_type;
  using lookup_type = typename Settings::lookup_type;
  using rule_type = typename Settings::rule_type;
  using has = typename rule_type::has;
  using record = key_record<Settings>;
  using bound_type = due_bound<rule_type>;

  /// Without a deadline or a count to end sessions, no watermark makes any due.
  static constexpr bool has_timers = has::deadline || has::count;
  /// How far ahead a pass over all records prefetches.
  static constexpr record_id lead = 8;

 public:
  key_table(const Settings& settings, const Allocator& allocator)
      : settings_(settings),
        rule_(settings.eviction),
        arena_(allocator),
        keys_(arena_),
        index_(allocator),
        events_(arena_, settings.order),
        timers_(allocator, bounded_keys{this}),
        clock_(arena_, keys_, rule_),
        evictions_(allocator, keys_, rule_.limits()) {}

  ~key_table() {
    keys_.for_each([&](record_id id) { destroy(keys_[id]); });
  }

  std::size_t size() const noexcept { return size_; }
  std::size_t key_count() const noexcept { return keys_.size(); }
  std::size_t bytes() const noexcept { return size_ * sizeof(event_type) + key_count() * bytes_per_key + heap_bytes_; }

  record_id find(const lookup_type& key) const { return find(key, digest_of_key(key)); }

  bool contains(const lookup_type& key) const { return find(key) != no_record; }

  /// Calls `visit(key, events, state)` for each key, the least recently pushed to first if that is known.
  void for_each_key(auto&& visit) const {
    for_each_id([&](record_id id) {
      const record& held = keys_[id];
      if (keys_.in_use(id + lead)) keys_[id + lead].prefetch_events();
      const auto events = events_.template all_events<const event_type>(held);
      const key_state state = state_of(id);
      std::invoke(visit, held.key.value, events, state);
    });
  }

  template <class Range>
  void restore(const lookup_type& key, Range&& events, const key_state& state) {
    const key_digest digest = digest_of_key(key);
    record_id id = find(key, digest);
    for (auto&& each : events) {
      const ticks time = settings_.order(each);
      if (id != no_record) {
        append(id, keys_[id], time, static_cast<element_of<Range>>(each));
        continue;
      }
      unsigned size_class = sizer_.size_class();
      if constexpr (std::ranges::sized_range<Range>) size_class = store::size_class_for(std::ranges::size(events));
      id = insert(key, digest, time, size_class, static_cast<element_of<Range>>(each));
    }
    if (id != no_record) set_state(id, state);
  }

 protected:
  SERIATE_INLINE key_digest digest_of_key(const lookup_type& key) const {
    return mix_hash(static_cast<std::uint64_t>(std::invoke(settings_.hash, key)) ^ seed_);
  }

  SERIATE_INLINE record_id find(const lookup_type& key, key_digest digest) const {
    return index_.table().find(digest, [&](record_id id) { return settings_.same_key(keys_[id].key.value, key); });
  }

  /// Adds a key with its first event, or throws and adds nothing.
  template <class Source>
  SERIATE_INLINE record_id insert(const lookup_type& key, key_digest digest, ticks time, unsigned size_class,
                                  Source&& event) {
    return open(key, digest, size_class, {time, rule_.ends_with(event, 1)},
                [&](record_id id, record& held) SERIATE_INLINE_LAMBDA { hold(id, held, std::forward<Source>(event)); });
  }

  /// Adds an event to a key, or throws and changes nothing but, at most, to make its timer early.
  template <class Source>
  SERIATE_INLINE void append(record_id id, record& held, ticks time, Source&& event) {
    bound_type bound = held.bound;
    if (bound.add(rule_, time, rule_.ends_with(event, events_.size(held) + 1))) {
      if (held.timer_trails_bound || bound.deadline(rule_) < held.bound.deadline(rule_)) rearm(id, bound);
    }
    hold(id, held, std::forward<Source>(event));
    held.bound = bound;
  }

  /// Removes a key's first `count` events, which own `heap_bytes`, and the key with its last.
  SERIATE_INLINE void remove_front(record_id id, record& held, std::size_t count, std::size_t heap_bytes) noexcept {
    size_ -= count;
    heap_bytes_ -= heap_bytes;
    if (count == held.end - held.begin) [[likely]] {
      return erase(id, held);
    }
    events_.pop_front(held, count);
    held.bound = {settings_.order(held.events().front()), true};
  }

  /// Whether so much is held that it is unlikely to be in the second-level cache.
  bool is_cold() const noexcept { return size_ > (std::size_t{512} << 10) / (sizeof(event_type) + bytes_per_key / 4); }

  /// Prefetches what delivering a key touches. The record may be free.
  SERIATE_INLINE void prefetch_contents(record_id id) const noexcept {
    const record& held = keys_[id];
    held.prefetch_events();
    if (held.is_held()) index_.table().prefetch(digest_of(held));
  }

  /// The size of block for a new key.
  SERIATE_INLINE unsigned usual_size_class() {
    if (sizer_.wants_sample()) [[unlikely]] {
      sample_a_key();
    }
    return sizer_.size_class();
  }

  /// Fills this new table with the contents of `other`. Between equal allocators nothing can throw once the first
  /// event has been moved, because all room is made before.
  void adopt(key_table& other) {
    seed_ = other.seed_;
    if constexpr (has::clock) clock_.continue_from(other.clock_);
    other.for_each_id([&](record_id from) {
      const record& held = other.keys_[from];
      const unsigned size_class = store::size_class_for(other.events_.size(held));
      const auto announce = [&](record_id id, record& opened) {
        reserve_for_push();
        note_push(id, opened, other.events_.size(held));
      };
      set_state(open(held.key.value, other.digest_of(held), size_class, {held.bound.first(), true}, announce),
                other.state_of(from));
    });
    record_id id = 0;  // A new slab numbers its records in order.
    other.for_each_id([&](record_id from) {
      for (event_type& event : other.events_.template all_events<event_type>(other.keys_[from]))
        count(events_.append(keys_[id], std::move(event)));
      ++id;
    });
  }

 private:
  using store = event_store<event_type, typename Settings::order_type, Allocator>;
  using record_slab = slab<record, Allocator>;

  /// A record, a timer, and a share of the index.
  static constexpr std::size_t bytes_per_key = sizeof(record) + sizeof(timer) + 16;

  struct bounded_keys {
    const key_table* table;

    record& at(record_id id) const noexcept { return table->keys_[id]; }
    std::size_t size() const noexcept { return table->keys_.size(); }
    bool is_current(const timer& armed) const noexcept { return at(armed.id).generation == armed.generation; }
    ticks deadline(record_id id) const { return at(id).bound.deadline(table->rule_); }
    void prefetch(record_id id) const noexcept { at(id).prefetch_self(); }
    bool is_cold() const noexcept { return table->is_cold(); }
    void prefetch_contents(record_id id) const noexcept { table->prefetch_contents(id); }
  };

  /// Each sample is chosen at the one before, so that it is in the cache by now.
  SERIATE_NOINLINE void sample_a_key() noexcept {
    if (keys_.in_use(sizer_.sampled())) sizer_.learn(events_.size(keys_[sizer_.sampled()]), size_ / key_count());
    sizer_.pick(key_count());
    if (keys_.in_use(sizer_.sampled())) keys_[sizer_.sampled()].prefetch_self();
  }

  SERIATE_INLINE key_digest digest_of(const record& held) const noexcept {
    if constexpr (Settings::stores_digest) {
      return held.digest;
    } else {
      return digest_of_key(held.key.value);
    }
  }

  static std::size_t text_bytes([[maybe_unused]] const key_type& key) noexcept {
    if constexpr (requires { typename key_type::traits_type; }) {
      return key.size() * sizeof(typename key_type::value_type);
    } else {
      return 0;
    }
  }

  /// Adds a key with its timer, and has `fill(id, record)` give it its events. Or it throws and adds nothing.
  SERIATE_INLINE record_id open(const lookup_type& key, key_digest digest, unsigned size_class, bound_type bound,
                                auto&& fill) {
    index_.make_room(keys_, [this](record_id id) { return digest_of(keys_[id]); });
    const record_id id = keys_.vacant();
    record& held = keys_[id];
    arm(id, bound, [&]() SERIATE_INLINE_LAMBDA -> record& {
      take_up(id, held, key, digest, size_class);
      held.bound = bound;
      scope_exit undo([&] { discard(id); });
      fill(id, held);
      undo.dismiss();
      return held;
    });
    return id;
  }

  SERIATE_INLINE void take_up(record_id id, record& held, const lookup_type& key, key_digest digest,
                              unsigned size_class) {
    detail::construct(arena_.allocator(), std::addressof(held.key.value), key);
    scope_exit undo([&] { std::destroy_at(std::addressof(held.key.value)); });
    events_.open(held, size_class);
    undo.dismiss();

    if constexpr (Settings::stores_digest) held.digest = digest;
    if constexpr (has::capacity) {
      evictions_.add(id);
      evictions_.scout();
    }
    ++held.generation;
    held.had_stragglers = false;
    heap_bytes_ += text_bytes(held.key.value);
    keys_.acquire();
    index_.insert(digest, id);
  }

  SERIATE_INLINE void erase(record_id id, record& held) noexcept {
    index_.erase(digest_of(held), id);
    if constexpr (has::capacity) evictions_.remove(id);
    if constexpr (has::clock) clock_.forget(held.stamps);
    heap_bytes_ -= text_bytes(held.key.value);
    destroy(held);
    ++held.generation;
    keys_.release(id);
  }

  SERIATE_NOINLINE void discard(record_id id) noexcept { erase(id, keys_[id]); }

  SERIATE_INLINE void destroy(record& held) noexcept {
    events_.close(held);
    std::destroy_at(std::addressof(held.key.value));
  }

  /// Replaces the timer of the record that `prepare` returns, which is called once there is room for the new one.
  SERIATE_INLINE void arm([[maybe_unused]] record_id id, [[maybe_unused]] const bound_type& bound, auto&& prepare) {
    if constexpr (has_timers) {
      const ticks deadline = bound.deadline(rule_);
      timers_.arm(deadline, [&]() SERIATE_INLINE_LAMBDA {
        record& held = prepare();
        held.timer_trails_bound = false;
        return timer{deadline, id, held.generation += 2};
      });
    } else {
      prepare();
    }
  }

  SERIATE_NOINLINE void rearm(record_id id, bound_type bound) {
    arm(id, bound, [&]() -> record& { return keys_[id]; });
  }

  template <class Source>
  SERIATE_INLINE void hold(record_id id, record& held, Source&& event) {
    reserve_for_push();
    count(events_.append(held, std::forward<Source>(event)));
    note_push(id, held, has::capacity ? events_.size(held) : 0);
  }

  SERIATE_INLINE void count(const event_type& event) noexcept {
    ++size_;
    heap_bytes_ += detail::heap_bytes_of<event_type>({std::addressof(event), 1});
  }

  SERIATE_INLINE void reserve_for_push() {
    if constexpr (has::clock) clock_.reserve();
    if constexpr (has::capacity) evictions_.reserve();
  }

  SERIATE_INLINE void note_push([[maybe_unused]] record_id id, [[maybe_unused]] record& held,
                                [[maybe_unused]] std::size_t size) {
    if constexpr (has::clock) clock_.note_arrival(id, held.stamps);
    if constexpr (has::capacity) evictions_.touch(id, size);
  }

  void for_each_id(auto&& visit) const {
    if constexpr (has::capacity) {
      for (record_id id = evictions_.oldest(); id != no_record; id = keys_[id].links.newer) visit(id);
    } else {
      keys_.for_each(visit);
    }
  }

  key_state state_of(record_id id) const noexcept {
    key_state state{.had_stragglers = keys_[id].had_stragglers};
    if constexpr (has::capacity) state.evicting = keys_[id].links.evicting;
    if constexpr (has::clock) clock_.save(keys_[id].stamps, state);
    return state;
  }

  void set_state(record_id id, const key_state& state) {
    if (state.had_stragglers) keys_[id].had_stragglers = true;
    if constexpr (has::clock) clock_.restore(id, state);
    if constexpr (has::capacity) {
      if (!state.evicting) return;
      evictions_.reserve();
      evictions_.suspect(id);
      keys_[id].links.evicting = true;
    }
  }

  std::size_t size_ = 0;
  std::size_t heap_bytes_ = 0;
  block_sizer<event_type> sizer_;
  /// Keys often come from outside. With a seed that varies as addresses do, nobody can choose some that share a bucket.
  std::uint64_t seed_ =
      reinterpret_cast<std::uintptr_t>(this) * (mix_hash(reinterpret_cast<std::uintptr_t>(this)) | 1U);

 protected:
  Settings settings_;
  rule_type rule_;
  arena<Allocator> arena_;
  record_slab keys_;
  key_index<Allocator> index_;
  store events_;
  [[no_unique_address]] only_if<has_timers, deadlines<bounded_keys, Allocator>> timers_;
  [[no_unique_address]] only_if<has::clock, arrival_clock<record_slab, rule_type, Allocator>> clock_;
  [[no_unique_address]] only_if<has::capacity, eviction_queue<record_slab, Allocator>> evictions_;
};

}  // namespace seriate::detail
