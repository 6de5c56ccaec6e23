// How events enter a keyed table, one at a time or in batches.
//
// Most events join a key that is held, and need no further look. Only that path is inlined into the loops, and all else
// goes through `place`, which a program compiles once.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>

#include <seriate/detail/keys/id_table.hpp>
#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/detail/support/stages.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

template <class Table, class Settings>
class key_intake : pinned {
  using event_type = typename Settings::event_type;
  using lookup_type = typename Settings::lookup_type;
  using record = typename Table::record;
  using clocks_type = typename Table::clocks_type;

 public:
  static constexpr std::size_t batch_size = 1024;

  explicit key_intake(const typename Settings::allocator_type& allocator) : recent_(allocator) {}

  /// Its guesses point to records, so this must follow whatever frees some.
  void forget_records() noexcept { recent_.forget_all(); }

  /// Returns the record that took the event, or `no_record` if it is late. If it throws, nothing has changed.
  template <class Source>
  SERIATE_INLINE static record_id push(Table& table, stats& counts, Source&& event) {
    const lookup_type& key = std::invoke(table.settings().key_of, std::as_const(event));
    const key_digest digest = table.digest_of_key(key);
    const record_id id = table.find(key, digest);
    if (id != no_record && try_append(table, id, table.records()[id], std::forward<Source>(event))) return id;
    return place(table, counts, key, digest, id, std::forward<Source>(event));  // NOLINT(bugprone-use-after-move)
  }

  /// Pushes up to `batch_size` events, and returns where it stopped.
  ///
  /// It guesses each event's record, and looks the key up only if the guess is wrong. The index gives its guess some
  /// events ahead, so that the record can be prefetched. While the table fits the cache and only a few keys are active,
  /// the guess is rather the record that last took a like digest. That is quicker, and knows a new key at once.
  template <class Range, class Iterator>
  SERIATE_NOINLINE Iterator push_batch(Table& table, stats& counts, Iterator next, const auto& end, auto& on_late) {
    const Settings& settings = table.settings();
    guess guesses[batch_size];  // Each stage sets what the next one reads.
    const std::span<guess> batch(guesses, detail::count_up_to(batch_size, next, end));
    std::size_t misses = 0;  // Of keys that are held.

    Iterator ahead = next;
    const auto hash = [&](guess& each) SERIATE_INLINE_LAMBDA {
      const event_type& event = *ahead;
      detail::prefetch_following<Range>(event);
      each.digest = table.digest_of_key(std::invoke(settings.key_of, event));
      ++ahead;
    };
    const auto take = [&](key_digest digest, guess& likely) SERIATE_INLINE_LAMBDA {
      auto&& event = static_cast<element_of<Range>>(*next);
      const lookup_type& key = std::invoke(settings.key_of, std::as_const(event));
      if (likely.digest != digest || !likely.held->is_held() || !table.has_key(*likely.held, key) ||
          !try_append(table, likely.id, *likely.held, static_cast<element_of<Range>>(event))) [[unlikely]] {
        record_id id = table.find(key, digest);
        misses += id != no_record;
        id = place(table, counts, key, digest, id, static_cast<element_of<Range>>(event));
        if (id != no_record) likely = {&table.records()[id], id, digest};
        if (id == no_record) std::invoke(on_late, static_cast<element_of<Range>>(event));
      }
      ++next;
    };

    if (table.key_count() == 0 || (!table.is_cold() && batches_with_index_ == 0)) {
      // No digest leads to a new guess that has it.
      while (recent_.size() < recent_count) recent_.push_back({nullptr, 0, ~static_cast<key_digest>(recent_.size())});
      guess* const recent = recent_.begin();
      detail::run_in_stages(
          batch, [&](guess& each) SERIATE_INLINE_LAMBDA { take(each.digest, recent[each.digest % recent_count]); },
          hash);
      if (misses > batch.size() / 4) batches_with_index_ = retry_without_index;
      return next;
    }

    const auto ask_index = [&](guess& each) SERIATE_INLINE_LAMBDA {
      each.id = table.index().guess(each.digest);
      each.held = &table.records()[each.id];
      each.held->prefetch_self();
    };
    detail::run_in_stages(
        batch, [&](guess& each) SERIATE_INLINE_LAMBDA { take(each.digest, each); },
        [&](guess& each) SERIATE_INLINE_LAMBDA { hash(each), table.index().prefetch(each.digest); }, ask_index,
        [&](guess& each) SERIATE_INLINE_LAMBDA { table.contents().prefetch_to_append(*each.held); });
    batches_with_index_ -= batches_with_index_ != 0;
    return next;
  }

  /// Adds an event, whatever its time, to the key `id`, or to a new one with room for those `expected`. Returns which.
  template <class Source>
  SERIATE_NOINLINE static record_id add(Table& table, const lookup_type& key, key_digest digest, record_id id,
                                        Source&& event, std::size_t expected = 0) {
    const ticks time = table.settings().order(event);
    if (id != no_record) return append(table, id, table.records()[id], time, std::forward<Source>(event)), id;
    typename clocks_type::state own;
    const auto start = table.contents().start_with(time, event);
    return table.open(key, digest, table.clocks().start(own, time, table.contents().due(start)),
                      [&](record_id fresh, record& held) SERIATE_INLINE_LAMBDA {
                        table.contents().open(fresh, held, start, std::forward<Source>(event), expected);
                        held.clock = own;
                      });
  }

 private:
  /// A record that may be free or have another key.
  struct guess {
    record* held;
    record_id id;
    key_digest digest;
  };

  static constexpr std::size_t recent_count = 512;
  /// After the recent records have missed too many held keys, so many batches ask the index.
  static constexpr unsigned retry_without_index = 32;

  /// Adds an event, whatever its time, to a key that is held.
  template <class Source>
  SERIATE_INLINE static void append(Table& table, record_id id, record& held, ticks time, Source&& event) {
    table.reserve_for_push();
    if constexpr (clocks_type::per_key) {
      const ticks before = held.clock.clock;
      bool is_sooner = table.clocks().hear(id, held.clock, time);
      table.contents().append(id, held, time, std::forward<Source>(event),
                              [&](const due_at& /*due*/) { is_sooner = true; });
      table.note_push(id, held);
      if (is_sooner || table.clocks().is_sooner(held.clock, before, table.contents().due(id, held))) table.replan(id);
    } else {
      table.contents().append(id, held, time, std::forward<Source>(event),
                              [&table, id](const due_at& due)
                                  SERIATE_INLINE_LAMBDA { table.rearm(id, {due.deadline}); });
      table.note_push(id, held);
    }
  }

  /// The same, unless something about the event needs a further look. Then it is not moved from.
  template <class Source>
  SERIATE_INLINE static bool try_append(Table& table, record_id id, record& held, Source&& event) {
    const ticks time = table.settings().order(event);
    if (!table.clocks().is_plain(time) || table.contents().precedes_delivered(held, time)) [[unlikely]] {
      return false;
    }
    append(table, id, held, time, std::forward<Source>(event));
    return true;
  }

  /// The one place that decides what is late.
  template <class Source>
  SERIATE_NOINLINE static record_id place(Table& table, stats& counts, const lookup_type& key, key_digest digest,
                                          record_id id, Source&& event) {
    const ticks time = table.settings().order(event);
    record* const held = id == no_record ? nullptr : &table.records()[id];
    if (held != nullptr && table.contents().precedes_delivered(*held, time)) return ++counts.late, no_record;
    if (table.clocks().is_plain(time) || !table.clocks().straggles(time, table.settings(), key)) [[likely]] {
      return add(table, key, digest, id, std::forward<Source>(event));
    }
    if (table.clocks().refuses(table.contents(), id, held, time)) return ++counts.late, no_record;
    id = add(table, key, digest, id, std::forward<Source>(event));
    table.records()[id].had_stragglers = true;
    ++counts.stragglers;
    return id;
  }

  fifo<guess, typename Settings::allocator_type> recent_;  // Filled by the first batch.
  unsigned batches_with_index_ = 0;
};

}  // namespace seriate::detail
