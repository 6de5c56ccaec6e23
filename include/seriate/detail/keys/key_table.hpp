// The keys that a buffer holds. The table keeps its parts in step as keys come, go and move:
//
//     index      key -> record number             contents   what each key holds
//     records    a key and its fields             clocks     what time it is for each key
//     timers     when each key is next due        recency    which key `capacity` closes next
//     arrivals   processing time for `idle` and `max_wait`
//
// When events are pushed or delivered is its user's business.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <seriate/detail/keys/arrival_clock.hpp>
#include <seriate/detail/keys/eviction_queue.hpp>
#include <seriate/detail/keys/key_index.hpp>
#include <seriate/detail/memory/record_pool.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/observer.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

/// What the table needs of the part that says what a key holds: a session's events, or a state machine.
/// `held` is a base of each key's record, and has a flag `had_stragglers`. The calls that are templates are:
///
///     open(id, held, time, event)             Gives a new key its first event. If it throws, the key holds nothing.
///     append(id, held, time, event, rearm)    First calls `rearm(due_at)` if that makes the key due sooner.
///     deliver(id, record, now, forced, to)    Delivers what is due at `now`, or all if a cause is `forced`.
///     tidy(table, effort)                     Gives memory back.
template <class Contents>
concept key_contents = requires(Contents& contents, typename Contents::held& held, record_id id, ticks time) {
  { Contents::has_timers } -> std::convertible_to<bool>;
  { contents.size() } -> std::same_as<std::size_t>;
  { contents.bytes() } -> std::same_as<std::size_t>;
  { contents.size(held) } -> std::same_as<std::size_t>;
  { contents.due(id, held) } -> std::same_as<due_at>;  // It may be asked of a free record.
  { contents.precedes_delivered(held, time) } -> std::same_as<bool>;
  { contents.is_too_old(&held, time, time) } -> std::same_as<bool>;
  { contents.is_spent(held) } -> std::same_as<bool>;
  { contents.wants_to_tidy() } -> std::same_as<bool>;
  contents.close(id, held);
  contents.move(id, held, id, held);
  contents.reconsider(held);
  contents.prefetch_to_append(held);
};

/// Where a delivering call sends what is due, and how much it may still do.
template <class Callbacks>
struct outlet {
  Callbacks& callbacks;
  stats& counts;
  std::size_t room;
  std::size_t effort;

  SERIATE_INLINE void count_session(const cause* why) noexcept {
    ++counts.sessions;
    ++counts.by_reason[static_cast<std::size_t>(why->reason)];
    --room;
  }
};

template <class Settings, key_contents Contents, class Clocks>
class key_table : pinned {
  using allocator_type = typename Settings::allocator_type;
  using key_type = typename Settings::key_type;
  using lookup_type = typename Settings::lookup_type;
  using rule_type = typename Settings::rule_type;
  using has = typename rule_type::has;

 public:
  static constexpr std::size_t axes = Contents::has_timers ? Clocks::axes : 0;
  using clocks_type = Clocks;
  using positions = typename Clocks::positions;
  using clock_state = typename clocks_type::state;

  /// In a `session_buffer` with an integer key and the `inactivity` policy it takes 48 bytes.
  struct record : Contents::held {
    bool is_held() const noexcept { return generation % 2 != 0; }

    SERIATE_INLINE void prefetch_self() const noexcept {
      detail::prefetch_bytes<lesser<std::size_t>(sizeof(record), 256)>(this);
      detail::prefetch(this, sizeof(record) - 1);
    }

    /// Odd while the key is held. A timer that carries another is stale. One that matches because the count has wrapped
    /// only makes the key be looked at twice.
    std::uint8_t generation = 0;
    uninitialized<key_type> key;
    [[no_unique_address]] clock_state clock{};
    [[no_unique_address]] only_if<Settings::stores_digest, key_digest> digest{};
    [[no_unique_address]] only_if<has::capacity, recency_links> links{};
    [[no_unique_address]] only_if<has::clock, arrival_stamps> stamps{};
  };
  using records_type = record_pool<record, allocator_type>;

  SERIATE_COLD key_table(const Settings& settings, const allocator_type& allocator)
      : settings_(settings),
        rule_(settings.eviction),
        allocator_(allocator),
        records_(allocator),
        index_(allocator),
        contents_(allocator, settings.order, rule_),
        clocks_(settings, rule_, allocator),
        timers_(make_timers(std::make_index_sequence<axes>())),
        arrivals_(allocator, this),
        recency_(allocator, records_, rule_.limits()) {}

  SERIATE_COLD ~key_table() {
    records_.for_each([&](record_id id) {
      contents_.close(id, records_[id]);
      std::destroy_at(std::addressof(records_[id].key.value));
    });
  }

  // The parts.
  const Settings& settings() const noexcept { return settings_; }
  const rule_type& rule() const noexcept { return rule_; }
  const allocator_type& allocator() const noexcept { return allocator_; }
  const records_type& records() const noexcept { return records_; }
  const id_table& index() const noexcept { return index_.table(); }
  Contents& contents() noexcept { return contents_; }
  const Contents& contents() const noexcept { return contents_; }
  clocks_type& clocks() noexcept { return clocks_; }
  const clocks_type& clocks() const noexcept { return clocks_; }
  /// A set for each axis of the clocks, or none if no event time makes anything due.
  auto& timers() noexcept { return timers_; }
  const auto& timers() const noexcept { return timers_; }
  auto& arrivals() noexcept { return arrivals_; }
  const auto& arrivals() const noexcept { return arrivals_; }
  auto& recency() noexcept { return recency_; }
  const auto& recency() const noexcept { return recency_; }
  observed_by<key_observer>& observer() noexcept { return observer_; }

  std::size_t key_count() const noexcept { return records_.size(); }
  std::size_t bytes() const noexcept { return contents_.bytes() + key_count() * bytes_per_key + text_bytes_; }

  /// Whether so much is held that it is unlikely to be in the second-level cache.
  bool is_cold() const noexcept { return bytes() > (std::size_t{768} << 10); }

  SERIATE_INLINE key_digest digest_of_key(const lookup_type& key) const {
    return mix_hash(settings_.hash_of(key, seed_));
  }

  /// In a stream, events that are `leaving` by themselves have a second record with the same key.
  SERIATE_INLINE bool has_key(const record& held, const lookup_type& key, bool leaving = false) const {
    return settings_.same_key(held.key.value, key) && Clocks::is_leaving(held.clock) == leaving;
  }

  SERIATE_INLINE record_id find(const lookup_type& key, key_digest digest, bool leaving = false) const {
    return index().find(digest, [&](record_id id) { return has_key(records_[id], key, leaving); });
  }

  /// Prefetches what delivering a key touches. The record may be free.
  SERIATE_INLINE void prefetch_contents(const record& held) const noexcept {
    contents_.prefetch_events(held);
    if (index().is_large() && held.is_held()) index().prefetch(digest_of(held));
  }

  /// Adds a key with timers at `when`, and has `fill(id, record)` give it its contents. Or it throws, and adds
  /// nothing.
  SERIATE_INLINE record_id open(const lookup_type& key, key_digest digest, const positions& when, auto&& fill) {
    index_.make_room(records_, digests());
    const record_id id = records_.vacant();
    record& held = records_[id];
    reserve_for_push();
    arm(id, held.generation + 1, when, [&]() SERIATE_INLINE_LAMBDA {
      detail::construct(allocator_, std::addressof(held.key.value), key);
      scope_exit undo([&] { std::destroy_at(std::addressof(held.key.value)); });
      fill(id, held);
      undo.dismiss();
    });
    if constexpr (Settings::stores_digest) held.digest = digest;
    held.had_stragglers = false;
    text_bytes_ += text_bytes(held.key.value);
    records_.acquire();
    index_.insert(digest, id);
    note_push(id, held, true);
    return id;
  }

  /// Removes a key, and destroys what it still holds.
  SERIATE_INLINE void erase(record_id id, record& held) noexcept {
    observer_.tell<&key_observer::erased>(id);
    index_.erase(digest_of(held), id);
    if constexpr (has::capacity) recency_.remove(id);
    if constexpr (has::clock) arrivals_.forget(held.stamps);
    text_bytes_ -= text_bytes(held.key.value);
    contents_.close(id, held);
    std::destroy_at(std::addressof(held.key.value));
    ++held.generation;
    records_.release(id);
  }

  /// Gives a key earlier timers.
  SERIATE_NOINLINE void rearm(record_id id, positions when) {
    arm(id, records_[id].generation + 2, when, [] {});
  }

  /// In a stream: the keys from this number on may lack timers.
  record_id unplanned = no_record;

  /// In a stream: gives a key the timers that it needs now. If that throws, the next delivery does it.
  SERIATE_NOINLINE void replan(record_id id) {
    record& held = records_[id];
    scope_exit put_off([&] { unplanned = lesser(unplanned, id); });
    rearm(id, clocks_.plan(id, held.clock, contents_.due(id, held)));
    put_off.dismiss();
  }

  /// In a stream: calls `keep(events)` with a key's events in order, and destroys those after the number that it
  /// returns.
  SERIATE_COLD void cut_back(record_id id, auto keep) {
    record& held = records_[id];
    observer_.tell<&key_observer::erased>(id);  // What is stored of it no longer holds.
    contents_.cut_back(held, keep);
    if (contents_.is_spent(held)) erase(id, held);
  }

  /// Makes the next `note_push` unable to throw.
  SERIATE_INLINE void reserve_for_push() {
    if constexpr (has::clock) arrivals_.reserve();
    if constexpr (has::capacity) recency_.reserve();
  }

  SERIATE_INLINE void note_push(record_id id, [[maybe_unused]] record& held,
                                [[maybe_unused]] bool is_new = false) noexcept {
    if constexpr (has::clock) arrivals_.note_arrival(id, held.stamps);
    if constexpr (has::capacity) {
      is_new ? recency_.add(id, contents_.size(held)) : recency_.touch(id, contents_.size(held));
    }
    has::capacity ? observer_.tell<&key_observer::touched>(id) : note_change(id);
  }

  SERIATE_INLINE void note_change(record_id id) const noexcept { observer_.tell<&key_observer::changed>(id); }

  /// The least recently pushed to comes first, if that is known.
  void for_each_id(auto&& visit) const {
    if constexpr (has::capacity) {
      for (record_id id = recency_.oldest(); id != no_record; id = records_[id].links.newer) visit(id);
    } else {
      records_.for_each(visit);
    }
  }

  /// If it throws, the old policy stays, and some timers are early.
  void set_eviction(typename Settings::eviction_type eviction) {
    rule_type changed(std::move(eviction));
    const evict::limits limits = changed.limits();
    records_.for_each([&](record_id id) {
      rearm(id, Clocks::at_once);
      if constexpr (has::clock) arrivals_.reconsider(id, records_[id].stamps);
      if constexpr (has::capacity) {
        recency_.reserve();
        if (contents_.size(records_[id]) > limits.events_per_key) recency_.suspect(id);
      }
    });
    detail::replace(rule_, changed);
    if constexpr (Clocks::per_key) clocks_.reconsider();
    if constexpr (has::capacity) recency_.set_limits(limits);
    records_.for_each([&](record_id id) { contents_.reconsider(records_[id]); });
  }

  /// By how many bytes the records, the index and the timers stay under 7/4 of what `bytes` counts for them.
  SERIATE_INLINE std::size_t leeway() const noexcept {
    std::size_t used = std::size_t{records_.limit()} * (sizeof(record) + sizeof(record) / 8) + index_.bytes();
    for (const timers_type& each : timers_) used += each.size() * (sizeof(timer) + 4);
    const std::size_t allowed = key_count() * ((sizeof(record) + sizeof(timer) + 16) * 7 / 4);
    return allowed - lesser(allowed, used);
  }

  /// After keys have left.
  SERIATE_INLINE bool wants_to_shrink() const noexcept {
    return records_.wants_to_shrink() || index_.wants_to_shrink(key_count());
  }

  /// Gives back some of the memory that what is held does not need. Pointers to records may dangle afterwards.
  /// Whatever throws changes nothing that a caller can see.
  void tidy(std::size_t& effort) {
    if (records_.wants_to_shrink()) {
      records_.shrink(effort, [&](record_id from, record_id to) { move(from, to); });
      if constexpr (Clocks::per_key) clocks_.cut_to(records_.limit());
    }
    index_.shrink(records_, digests(), effort);
    contents_.tidy(*this, effort);
    for (timers_type& each : timers_) each.tidy(effort);
  }

 private:
  /// A record, a timer, and a share of the index.
  static constexpr std::size_t bytes_per_key =
      sizeof(record) + (1 + has::clock + clocks_type::per_key) * sizeof(timer) + 16;

  struct timed_keys {
    key_table* table;
    std::size_t axis;

    record& at(record_id id) const noexcept { return table->records_.nearest(id); }
    std::size_t size() const noexcept { return table->key_count(); }
    bool is_current(const timer& armed) const noexcept {
      return armed.id < table->records_.limit() && table->records_[armed.id].generation == armed.generation;
    }
    SERIATE_INLINE ticks deadline(record_id id) const {
      return table->clocks_.position(axis, id, at(id).clock, table->contents_.due(id, at(id)));
    }
    void prefetch(record_id id) const noexcept { at(id).prefetch_self(); }
    SERIATE_INLINE void prefetch_contents(record_id id) const noexcept { table->prefetch_contents(at(id)); }
  };

  SERIATE_INLINE key_digest digest_of(const record& held) const noexcept {
    if constexpr (Settings::stores_digest) {
      return held.digest;
    } else {
      return digest_of_key(held.key.value);
    }
  }

  auto digests() const noexcept {
    return [this](record_id id) { return digest_of(records_[id]); };
  }

  static std::size_t text_bytes([[maybe_unused]] const key_type& key) noexcept {
    if constexpr (requires { typename key_type::traits_type; }) {
      return key.size() * sizeof(typename key_type::value_type);
    } else {
      return 0;
    }
  }

  using timers_type = deadlines<timed_keys, allocator_type>;

  template <std::size_t... Axis>
  std::array<timers_type, axes> make_timers(std::index_sequence<Axis...> /*all*/) {
    return {timers_type(allocator_, timed_keys{this, Axis})...};
  }

  /// Gives a record a new generation, with timers. `fill` is called once those are there. If anything throws, they are
  /// stale from the start.
  SERIATE_INLINE void arm(record_id id, int next, const positions& when, auto&& fill) {
    const auto generation = static_cast<std::uint8_t>(next);
    for (std::size_t axis = 0; axis != axes; ++axis) {
      if (axes == 1 || when[axis] != last_tick) timers_[axis].arm({when[axis], id, generation});
    }
    fill();
    records_[id].generation = generation;
  }

  /// Gives a key the vacant record `to`, or throws and changes nothing.
  SERIATE_COLD void move(record_id from, record_id to) {
    record& old = records_[from];
    record& moved = records_[to];
    const key_digest digest = digest_of(old);
    reserve_for_push();
    arm(to, moved.generation + 1, clocks_.plan(from, old.clock, contents_.due(from, old)), [&] {
      contents_.reserve_to_move(from, to);
      if constexpr (Clocks::per_key) clocks_.reserve_to_move(from, to, old.clock);
      detail::construct(allocator_, std::addressof(moved.key.value), std::move_if_noexcept(old.key.value));
    });
    std::destroy_at(std::addressof(old.key.value));
    ++old.generation;
    contents_.move(from, old, to, moved);
    moved.clock = old.clock;
    moved.digest = old.digest;
    index_.erase(digest, from);
    index_.insert(digest, to);
    if constexpr (has::capacity) recency_.move(from, to);
    if constexpr (has::clock) arrivals_.move(old.stamps, to, moved.stamps);
    observer_.tell<&key_observer::moved>(from, to);
  }

  Settings settings_;
  rule_type rule_;
  [[no_unique_address]] allocator_type allocator_;
  /// Keys often come from outside. With a seed that varies as addresses do, nobody can choose some that share a bucket.
  std::uint64_t seed_ = scramble(reinterpret_cast<std::uintptr_t>(this));
  std::size_t text_bytes_ = 0;
  observed_by<key_observer> observer_;
  records_type records_;
  key_index<allocator_type> index_;
  Contents contents_;
  clocks_type clocks_;
  std::array<timers_type, axes> timers_;
  [[no_unique_address]] only_if<has::clock, arrival_clock<key_table, allocator_type>> arrivals_;
  [[no_unique_address]] only_if<has::capacity, eviction_queue<records_type, allocator_type>> recency_;
};

}  // namespace seriate::detail
