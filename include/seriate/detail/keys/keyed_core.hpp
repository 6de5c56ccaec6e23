// What `session_buffer` and `fold_buffer` do alike: which keys each call serves, and in what order.
#pragma once

#include <cstddef>
#include <optional>
#include <ranges>
#include <utility>

#include <seriate/detail/keys/key_intake.hpp>
#include <seriate/detail/keys/key_states.hpp>
#include <seriate/detail/keys/key_table.hpp>
#include <seriate/detail/keys/keyed_settings.hpp>
#include <seriate/detail/keys/shared_clock.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/types/delivery.hpp>

namespace seriate::detail {

/// `Holding::contents<Settings, PerKeyClocks>` says what a key holds.
template <class Settings, class Holding, class Clocks = shared_clock>
class keyed_core : pinned {
  using event_type = typename Settings::event_type;
  using lookup_type = typename Settings::lookup_type;
  using time_type = typename Settings::time_type;
  using allocator_type = typename Settings::allocator_type;
  using has = typename Settings::rule_type::has;

 public:
  using contents_type = typename Holding::template contents<typename Settings::bare_type, Clocks::per_key>;
  using table_type = key_table<Settings, contents_type, Clocks>;
  using record = typename table_type::record;
  using holding_type = Holding;

  keyed_core(const Settings& settings, const allocator_type& allocator)
      : table_(settings, allocator), intake_(allocator) {}

  table_type& table() noexcept { return table_; }
  const table_type& table() const noexcept { return table_; }
  observed_by<key_observer>& observer() noexcept { return table_.observer(); }

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }
  std::size_t size() const noexcept { return table_.contents().size(); }
  std::size_t key_count() const noexcept { return table_.key_count(); }
  std::size_t bytes() const noexcept { return table_.bytes(); }
  record_id find(const lookup_type& key) const { return table_.find(key, table_.digest_of_key(key)); }
  bool contains(const lookup_type& key) const { return find(key) != no_record; }

  seriate::progress<time_type> progress() const noexcept {
    seriate::progress<time_type> now{from_ticks<time_type>(table_.clocks().watermark()), stats_};
    now.stats.pushed = stats_.delivered + size() + stats_.late + stats_.erased;
    return now;
  }

  void restore(const seriate::progress<time_type>& saved) noexcept {
    table_.clocks().raise(detail::to_ticks(saved.watermark));
    stats_ = saved.stats;
  }

  template <class Range, class... More>
  record_id restore_key(const lookup_type& key, Range&& events, const key_state& state, More&&... more) {
    return detail::restore_key(table_, key, std::forward<Range>(events), state, std::forward<More>(more)...);
  }

  auto events_of(const lookup_type& key) const {
    const record_id id = find(key);
    using range = decltype(table_.contents().events_of(table_.records()[id]));
    return id == no_record ? range() : table_.contents().events_of(table_.records()[id]);
  }

  /// Of a fold: the state of the key's open session, or null.
  const auto* state_of(const lookup_type& key) const {
    const record_id id = find(key);
    return id == no_record ? nullptr : table_.contents().state_of(table_.records()[id]);
  }

  /// Calls `visitor(key, events, state)`, with whatever else the contents show.
  SERIATE_INLINE void visit_key(record_id id, auto&& visitor) const {
    const record& held = table_.records()[id];
    const auto events = table_.contents().events_of(held);
    const key_state state = detail::state_of(table_, id);
    table_.contents().show(id, held, [&](const auto&... more) SERIATE_INLINE_LAMBDA {
      std::invoke(visitor, held.key.value, events, state, more...);
    });
  }

  void visit(auto&& visitor) const {
    table_.for_each_id([&](record_id id) {
      table_.contents().prefetch_events(table_.records().nearest(id + 8));
      visit_key(id, visitor);
    });
  }

  /// Fills this new core with the contents of another, whose clocks may be of another kind.
  template <class Other>
  void adopt(Other& other) {
    restore(other.progress());
    detail::copy_keys(other.table(), table_);
    other.observer().abandon();
  }

  template <class Source>
  SERIATE_INLINE push_result push(Source&& event) {
    if (table_.contents().wants_to_tidy()) tidy(16 * effort_per_push);
    return intake::push(table_, stats_, std::forward<Source>(event)) == no_record ? push_result::late
                                                                                  : push_result::accepted;
  }

  template <class Range>
  void push_range(Range&& events, auto& on_late) {
    const auto calling = in_callback_.raise();
    if constexpr (rereadable<Range>) {
      const auto end = std::ranges::end(events);
      for (auto next = std::ranges::begin(events); next != end;) {
        if (table_.contents().wants_to_tidy()) tidy(effort_per_push * intake::batch_size);
        next = intake_.template push_batch<Range>(table_, stats_, next, end, on_late);
      }
    } else {
      detail::push_each(std::forward<Range>(events), on_late,
                        [&](auto&& event) { return push(std::forward<decltype(event)>(event)); });
    }
  }

  SERIATE_INLINE delivery advance(time_type watermark, auto& callbacks, std::size_t limit) {
    table_.clocks().raise(detail::to_ticks(watermark));
    return may_be_due() || is_untidy_ ? deliver_due(callbacks, limit) : delivery{};
  }

  delivery tick([[maybe_unused]] processing_time now, auto& callbacks, std::size_t limit) {
    return run(callbacks, limit, [&](auto& to) {
      if constexpr (has::clock) {
        const auto expire = [&](record_id id) {
          const arrival_stamps& stamps = table_.records()[id].stamps;
          return force_out(id, table_.rule().expiry(stamps.first, stamps.last).why, to);
        };
        if (table_.arrivals().tick(detail::to_ticks(now), to.effort, expire)) return false;
      }
      return enforce_capacity(to);
    });
  }

  delivery flush(auto& callbacks, std::size_t limit) {
    return run<true>(callbacks, limit, [&](auto& to) {
      const auto& records = table_.records();
      while (key_count() != 0) {
        const record_id id = records.next(flushed_);
        flushed_ = id == no_record ? 0 : id;
        if (id == no_record) continue;
        table_.prefetch_contents(records.nearest(id + 8));
        if (force_out(id, &cause_of(close_reason::flush), to) != fate::freed) return false;
      }
      return true;
    });
  }

  delivery close(const lookup_type& key, auto& callbacks, std::size_t limit) {
    const record_id id = find(key);
    return run(callbacks, limit, [&](auto& to) {
      return id == no_record || force_out(id, &cause_of(close_reason::closed), to) == fate::freed;
    });
  }

  std::size_t erase(const lookup_type& key) {
    if (is_untidy_) tidy(effort_per_delivery);
    const record_id id = find(key);
    if (id == no_record) return 0;
    const std::size_t count = table_.contents().size(table_.records()[id]);
    table_.erase(id, table_.records()[id]);
    stats_.erased += count;
    for (auto& timers : table_.timers()) timers.tidy(1);
    review();
    return count;
  }

  std::optional<time_type> next_advance() const noexcept {
    if (key_count() == 0) return std::nullopt;
    if (may_be_due()) return from_ticks<time_type>(table_.clocks().watermark());
    const ticks earliest = table_.timers().empty() ? last_tick : table_.timers().front().earliest();
    return earliest < table_.rule().never ? std::optional(from_ticks<time_type>(earliest + 1)) : std::nullopt;
  }

  std::optional<processing_time> next_tick() const noexcept {
    if constexpr (has::clock) {
      if (const auto next = table_.arrivals().next_tick(); next && key_count() != 0)
        return from_ticks<processing_time>(*next);
    }
    return std::nullopt;
  }

  /// Delivers what one key has due at `now`, or all that it has if a cause is `forced`.
  SERIATE_INLINE fate serve(record_id id, const auto& now, const cause* forced, auto& to) {
    record& held = table_.records()[id];
    const std::uint64_t delivered = stats_.delivered;
    observer().template tell<&key_observer::sorting>(id);
    const scope_exit afterwards([&]() SERIATE_INLINE_LAMBDA {
      if (table_.contents().is_spent(held)) return table_.erase(id, held);
      if constexpr (Clocks::per_key) table_.clocks().note_delivered(contents_type::delivered_until(held));
      observer().template tell<&key_observer::removed>(id, static_cast<std::size_t>(stats_.delivered - delivered));
    });
    const fate result = table_.contents().deliver(id, held, now, forced, to);
    SERIATE_ASSERT(result != fate::later || !now.has_passed(table_.contents().due(id, held)),
                   "seriate: a key that was left for later is due");
    return result;
  }

 protected:
  using intake = key_intake<table_type, Settings>;

  /// Giving memory back is paid for by what made the waste. A step is about one record or event.
  static constexpr std::size_t effort_per_push = 32;
  static constexpr std::size_t effort_per_delivery = 256;

  SERIATE_INLINE bool may_be_due() const noexcept {
    bool due = false;
    SERIATE_UNROLL
    for (std::size_t axis = 0; axis != table_type::axes; ++axis)
      due |= table_.timers()[axis].earliest() < table_.clocks().axis(axis);
    if constexpr (has::capacity) due = due || table_.recency().may_evict(size(), bytes());
    return due;
  }

  /// Runs `work`, which delivers to an outlet and returns whether it finished. Work that `Empties` the table
  /// moves no keys together that it is about to deliver.
  template <bool Empties = false, class Callbacks>
  SERIATE_INLINE delivery run(Callbacks& callbacks, std::size_t limit, auto work) {
    outlet<Callbacks> to{callbacks, stats_, limit, effort_for(limit)};
    const std::uint64_t events_before = stats_.delivered;
    const auto calling = in_callback_.raise();
    const bool finished = work(to);
    if (review() && (finished || !Empties)) [[unlikely]] {
      const std::uint64_t earned = (limit - to.room + 4) * std::uint64_t{effort_per_delivery} +
                                   (stats_.delivered - events_before) * effort_per_push;
      tidy(static_cast<std::size_t>(lesser<std::uint64_t>(earned, no_limit)));
    }
    return {limit - to.room, !finished};
  }

  SERIATE_INLINE bool review() noexcept {
    // The leeway is worked out only if it matters.
    return is_untidy_ =
               table_.wants_to_shrink() || (table_.contents().review(0) && table_.contents().review(table_.leeway()));
  }

  SERIATE_NOINLINE void tidy(std::size_t effort) {
    const record_id limit = table_.records().limit();
    const scope_exit afterwards([&] {
      if (table_.records().limit() < limit) intake_.forget_records();
      review();
    });
    table_.tidy(effort);
  }

  SERIATE_NOINLINE delivery deliver_due(auto& callbacks, std::size_t limit) {
    return run(callbacks, limit, [&](auto& to) {
      if constexpr (contents_type::has_timers) {
        const auto on_due = [&](record_id id) SERIATE_INLINE_LAMBDA {
          return serve(id, table_.clocks().read(id, table_.records()[id].clock), nullptr, to);
        };
        if (table_.timers()[0].fire(table_.clocks().watermark(), to.effort, on_due)) return false;
      }
      return enforce_capacity(to);
    });
  }

  /// The copy of `serve` that all share, but for a bare buffer's timers.
  SERIATE_NOINLINE fate serve_apart(record_id id, const typename Clocks::reading& now, const cause* forced, auto& to) {
    return serve(id, now, forced, to);
  }

  fate force_out(record_id id, const cause* why, auto& to) {
    const fate result = serve_apart(id, table_.clocks().read(id, table_.records()[id].clock), why, to);
    for (auto& timers : table_.timers()) timers.tidy(1);
    return result;
  }

  bool enforce_capacity([[maybe_unused]] auto& to) {
    if constexpr (has::capacity) {
      const auto& records = table_.records();
      auto& recency = table_.recency();
      const auto size_of = [&](record_id id) { return table_.contents().size(records[id]); };
      for (record_id id = 0; (id = recency.victim(size(), bytes(), to.effort, size_of)) != no_record;) {
        recency.reserve();
        // Keys leave in about the order of their numbers.
        records.nearest(id + 32).prefetch_self();
        table_.prefetch_contents(records.nearest(id + 16));
        const std::size_t room_before = to.room;
        const scope_exit note_if_interrupted([&] {
          if (!records.in_use(id) || to.room == room_before) return;
          records[id].links.evicting = true;
          recency.suspect(id);
        });
        if (force_out(id, table_.rule().capacity_cause(), to) != fate::freed) return false;
      }
      return !recency.may_evict(size(), bytes());
    }
    return true;
  }

  bool is_untidy() const noexcept { return is_untidy_; }

 private:
  table_type table_;
  intake intake_;
  stats stats_;
  record_id flushed_ = 0;  // Where the last `flush` stopped.
  bool is_untidy_ = false;
  callback_flag in_callback_;
};

}  // namespace seriate::detail
