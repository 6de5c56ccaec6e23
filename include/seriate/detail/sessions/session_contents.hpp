// What a key of a `session_buffer` holds: its events, and a bound on when their first session is due.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>

#include <seriate/detail/events/event_store.hpp>
#include <seriate/detail/keys/key_table.hpp>
#include <seriate/detail/sessions/session_walk.hpp>
#include <seriate/types/session.hpp>

namespace seriate::detail {

template <class Settings, bool PerKeyClocks>
class session_contents : pinned {
  using event_type = typename Settings::event_type;
  using rule_type = typename Settings::rule_type;
  using has = typename rule_type::has;
  using bound_type = due_bound<rule_type>;
  using store_type = event_store<event_type, typename Settings::order_type, typename Settings::allocator_type>;
  static constexpr bool counts_bytes = has::byte_limits != 0;

  template <class Part>
  struct absent {};
  struct delivered_mark {
    ticks delivered_until = 0;  // The time of the last event that has left.
  };
  struct byte_count {
    std::size_t bytes = 0;
  };

 public:
  /// Without a deadline or a count to end sessions, no watermark makes any due.
  static constexpr bool has_timers = has::deadline || has::count;

  // NOLINTNEXTLINE(misc-multiple-inheritance): a base that is absent takes no room
  struct summary : std::conditional_t<PerKeyClocks, delivered_mark, absent<delivered_mark>>,
                   std::conditional_t<counts_bytes, byte_count, absent<byte_count>> {
    bound_type bound;
  };
  struct held : summary, event_run<event_type> {};  // NOLINT(misc-multiple-inheritance): so the padding is at the end

  session_contents(const typename Settings::allocator_type& allocator, const typename Settings::order_type& order,
                   const rule_type& rule)
      : rule_(&rule), store_(allocator, order) {}

  std::size_t size() const noexcept { return store_.size(); }
  std::size_t bytes() const noexcept { return store_.bytes(); }
  SERIATE_INLINE std::size_t size(const held& key) const noexcept { return store_.size_of(key); }
  SERIATE_INLINE auto events_of(const held& key) const noexcept {
    return store_.template all_events<const event_type>(key);
  }
  /// It has nothing to show beside its events.
  static void show(record_id /*id*/, const held& /*key*/, auto&& visit) { visit(); }
  SERIATE_INLINE bool is_spent(const held& key) const noexcept { return key.begin == key.end && !key.has_backlog; }

  SERIATE_INLINE due_at due(const summary& key) const { return key.bound.due(*rule_); }
  SERIATE_INLINE due_at due(record_id /*id*/, const held& key) const { return due(key); }

  /// Under one watermark, a session that has left was final, and what comes after it is a straggler at worst.
  SERIATE_INLINE static bool precedes_delivered([[maybe_unused]] const held& key,
                                                [[maybe_unused]] ticks time) noexcept {
    if constexpr (PerKeyClocks) return time < key.delivered_until;
    return false;
  }

  // For a stream.
  static ticks delivered_until(const held& key) noexcept { return key.delivered_until; }
  static void refuse_before(held& key, ticks time) noexcept {
    key.delivered_until = greater(key.delivered_until, time);
  }
  void cut_back(held& key, auto keep) {
    const scope_exit afterwards([&] { reconsider(key); });
    store_.cut_back(key, keep);
  }

  /// Of an event behind the watermark: neither could a session of its own still be open, nor does it reach a held one.
  bool is_too_old(const held* key, ticks time, ticks watermark) const {
    const ticks deadline = rule_->deadline(time, time);
    return deadline < watermark && (key == nullptr || key->bound.first() > deadline);
  }

  SERIATE_INLINE summary start_with(ticks time, const event_type& event) const {
    const amount one = rule_->amount_of(event);
    summary start{{}, {}, {time, rule_->ends_with(event, one)}};
    if constexpr (counts_bytes) start.bytes = one.bytes;
    return start;
  }

  template <class Source>
  SERIATE_INLINE void open(record_id /*id*/, held& key, const summary& start, Source&& event, std::size_t expected) {
    store_.open(key, std::forward<Source>(event), expected);
    static_cast<summary&>(key) = start;
  }

  template <class Source>
  SERIATE_INLINE void append(record_id /*id*/, held& key, ticks time, Source&& event, auto&& rearm) {
    amount total = rule_->amount_of(event);
    if constexpr (has::count) total = total + amount_of(key);
    bound_type bound = key.bound;
    if (bound.add(*rule_, time, rule_->ends_with(event, total)) && bound.deadline(*rule_) < key.bound.deadline(*rule_))
      rearm(bound.due(*rule_));
    store_.append(key, std::forward<Source>(event));
    key.bound = bound;
    if constexpr (counts_bytes) key.bytes = total.bytes;
  }

  SERIATE_INLINE void close(record_id /*id*/, held& key) noexcept { store_.close(key); }

  static void reserve_to_move(record_id /*from*/, record_id /*to*/) noexcept {}
  void move(record_id /*from*/, held& old, record_id id, held& moved) noexcept {
    moved = old;
    store_.note_move(id);
  }

  /// `Other` is the same but for its clocks.
  template <class Other>
  void open_like(record_id /*id*/, held& key, const Other& other, record_id /*model_id*/,
                 const typename Other::held& model) {
    store_.open_for(key, other.size(model));
    static_cast<summary&>(key) = {{}, {}, model.bound};
    if constexpr (counts_bytes) key.bytes = model.bytes;
  }
  template <class Other>
  void take_from(held& key, Other& other, typename Other::held& source) {
    store_.fill(key, other.store().template all_events<event_type>(source));
  }

  /// Forgets all that it has worked out from the rule.
  void reconsider(held& key) noexcept {
    key.bound = {key.bound.first(), true};
    if (key.has_backlog) store_.backlog_of(key).reconsider();
    if constexpr (counts_bytes) key.bytes = bytes_of(events_of(key));
  }

  store_type& store() noexcept { return store_; }
  bool wants_to_tidy() const noexcept { return store_.wants_to_tidy(); }
  bool review(std::size_t leeway) const noexcept { return store_.review(leeway); }
  void tidy(auto& table, std::size_t& effort) { store_.tidy(table.records(), table.leeway(), effort); }

  SERIATE_INLINE static void prefetch_events(const held& key) noexcept { key.prefetch_events(); }
  SERIATE_INLINE static void prefetch_to_append(const held& key) noexcept { key.prefetch_end(); }

  /// Delivers a key's sessions until it is spent, or the next is neither due nor `forced`. Its bound is one of the two.
  SERIATE_INLINE fate deliver(record_id /*id*/, auto& key, const auto& now, const cause* forced, auto& to) {
    if (forced != nullptr && to.room == 0) return fate::still_due;
    const std::size_t arrivals = key.end - key.sorted;
    for (;;) {
      store_.sort(key);
      const first_session first = key.has_backlog
                                      ? recall_first_session(key, now, forced != nullptr, to.room)
                                      : walk_block(key, forced != nullptr ? last_tick : now.horizon(key.bound.first()));
      const bool is_due = now.has_passed(due(key));
      const bool stays = !is_due && forced == nullptr;
      if (stays || to.room == 0) {
        store_.put_back(key, first.size - first.skipped, arrivals);
        return stays ? fate::later : fate::still_due;
      }
      hand_over(key, first.size, first.is_cut || is_due ? first.end.why : forced, is_due ? nullptr : forced, to);
      if (is_spent(key)) return fate::freed;
      if (forced != nullptr && to.room == 0) return store_.put_back(key, 0, arrivals), fate::still_due;
    }
  }

 private:
  SERIATE_INLINE amount amount_of(const held& key) const noexcept {
    if constexpr (counts_bytes) return {size(key), key.bytes};
    return {size(key), 0};
  }

  std::size_t bytes_of(const auto& events) const {
    std::size_t bytes = 0;
    if constexpr (counts_bytes) {
      for (const event_type& event : events) bytes += rule_->amount_of(event).bytes;
    }
    return bytes;
  }

  SERIATE_INLINE first_session walk_block(held& key, ticks horizon) {
    const bool add_up = counts_bytes && rule_->is_full({0, amount_of(key).bytes});
    [[maybe_unused]] const bound_type before = key.bound;
    const first_session first =
        detail::walk<event_type>(key.events(), store_.order(), *rule_, key.bound, horizon, add_up);
    SERIATE_ASSERT(before.deadline(*rule_) <= key.bound.deadline(*rule_),
                   "seriate: a key's bound was after its deadline");
    return first;
  }

  /// Moves the first session from the backlog to the block, but only if it is about to be delivered.
  SERIATE_COLD first_session recall_first_session(held& key, const auto& now, bool is_forced, std::size_t room) {
    if (!is_forced) {
      detail::probe(store_.backlog_of(key), *rule_, key.bound, now.horizon(key.bound.first()));
      if (room == 0 || !now.has_passed(due(key))) return {};
    }
    growing_session<event_type, rule_type> found(*rule_, key.bound.first());
    store_.recall(key, [&](const event_type& next, amount& one) {
      one = rule_->amount_of(next);
      return !found.is_cut() && found.admit(next, store_.order()(next), one);
    });
    if (key.has_backlog) {
      auto& rest = store_.backlog_of(key);
      rest.known_chain().first = greater(rest.known_chain().first, rest.first_from(0));
    }
    return found.finish(key.events().back(), key.bound);
  }

  /// Hands the block's first `size` events to the callback.
  SERIATE_INLINE void hand_over(auto& key, std::size_t size, const cause* why, const cause* forced, auto& to) {
    const std::span<event_type> events = key.events().first(size);
    SERIATE_ASSERT(store_.order()(events.front()) == key.bound.first(),
                   "seriate: a key's bound has lost its first event");
    const std::size_t heap_bytes = detail::heap_bytes_of<event_type>(events);
    [[maybe_unused]] const std::size_t bytes = bytes_of(events);
    [[maybe_unused]] const ticks last = store_.order()(events.back());
    session<typename Settings::key_type, event_type> leaving(key.key.value, events, {why, forced, key.had_stragglers});
    bool returned = false;
    const scope_exit remove([&]() SERIATE_INLINE_LAMBDA {
      if (!returned && !leaving.taken()) return;
      const std::span<const event_type> kept = events.last(leaving.kept());
      const std::size_t count = size - kept.size();
      if constexpr (PerKeyClocks) {
        // An event that has been moved from may no longer know its time.
        const bool is_readable = std::is_trivially_copyable_v<event_type> || !leaving.taken();
        key.delivered_until = kept.empty() ? last : key.bound.first();
        if (!kept.empty() && is_readable) key.delivered_until = store_.order()(events[count - 1]);
      }
      if constexpr (counts_bytes) key.bytes -= bytes - bytes_of(kept);
      store_.pop_front(key, count, heap_bytes - detail::heap_bytes_of<event_type>(kept));
      if (!is_spent(key)) key.bound.start_at(first_time_of(key));
      to.counts.delivered += count;
      to.count_session(why);
    });
    std::invoke(to.callbacks, leaving);
    returned = true;
  }

  ticks first_time_of(const held& key) const {
    return key.begin != key.end ? store_.order()(key.events().front()) : store_.backlog_of(key).first_from(0);
  }

  const rule_type* rule_;
  store_type store_;
};

/// Names `session_contents` to a `keyed_core`.
struct holding_sessions {
  template <class Settings, bool PerKeyClocks>
  using contents = session_contents<Settings, PerKeyClocks>;
};

}  // namespace seriate::detail
