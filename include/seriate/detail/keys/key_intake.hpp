// How events enter a keyed table, one at a time or in batches.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <ranges>
#include <utility>

#include <seriate/detail/keys/recent_keys.hpp>
#include <seriate/detail/memory/memory.hpp>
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
  using hint = record_hint<record>;
  using recent_type = recent_keys<record>;

 public:
  static constexpr std::size_t batch_size = 1024;

  explicit key_intake(const typename Settings::allocator_type& allocator) : allocator_(allocator) {}
  ~key_intake() { forget_records(); }

  /// Its hints point to records, so this must follow whatever frees some.
  void forget_records() noexcept { detail::deallocate(allocator_, std::exchange(recent_, nullptr), 1); }

  /// Returns the record that took the event, or `no_record` if it is late. If it throws, nothing has changed.
  template <class Source>
  SERIATE_INLINE static record_id push(Table& table, stats& counts, Source&& event) {
    const lookup_type& key = std::invoke(table.settings().key_of, std::as_const(event));
    return place(table, counts, key, table.digest_of_key(key), std::forward<Source>(event));
  }

  /// Pushes up to `batch_size` events, and returns where it stopped.
  template <class Range, class Iterator>
  SERIATE_INLINE Iterator push_batch(Table& table, stats& counts, Iterator next, const auto& end, auto& on_late) {
    if (recent_ == nullptr) recent_ = detail::create<recent_type>(allocator_);
    // While only a few keys are active, the recent ones are enough.
    const bool ask_index = table.key_count() != 0 && (table.is_cold() || batches_with_index_ != 0);
    return ask_index ? push_in_stages<Range, true>(table, counts, next, end, *recent_, on_late)
                     : push_in_stages<Range, false>(table, counts, next, end, *recent_, on_late);
  }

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

  /// The same for a key that is not.
  template <class Source>
  SERIATE_INLINE static record_id open(Table& table, const lookup_type& key, key_digest digest, ticks time,
                                       Source&& event, std::size_t expected = 0) {
    auto own = table.clocks().start(time);
    const auto start = table.contents().start_with(time, event);
    return table.open(key, digest, table.clocks().plan(no_record, own, table.contents().due(start)),
                      [&](record_id id, record& held) SERIATE_INLINE_LAMBDA {
                        table.contents().open(id, held, start, std::forward<Source>(event), expected);
                        held.clock = own;
                      });
  }

 private:
  /// After the recent keys alone have missed too many held keys, so many batches ask the index.
  static constexpr unsigned retry_without_index = 32;

  template <class Source>
  SERIATE_INLINE static record_id place(Table& table, stats& counts, const lookup_type& key, key_digest digest,
                                        Source&& event) {
    const record_id id = table.find(key, digest);
    const ticks time = table.settings().order(event);
    if (table.clocks().is_plain(time)) [[likely]] {
      if (id == no_record) return open(table, key, digest, time, std::forward<Source>(event));
      if (record& held = table.records()[id]; !table.contents().precedes_delivered(held, time)) [[likely]] {
        append(table, id, held, time, std::forward<Source>(event));
        return id;
      }
    }
    return place_after_judging(table, counts, key, digest, id, std::forward<Source>(event));
  }

  /// For an event of a batch whose record was not guessed. Returns false if it is late.
  template <class Source>
  SERIATE_NOINLINE static bool place_and_note(Table& table, stats& counts, key_digest digest, hint& note,
                                              Source&& event) {
    const lookup_type& key = std::invoke(table.settings().key_of, std::as_const(event));
    const record_id id = place(table, counts, key, digest, std::forward<Source>(event));
    if (id != no_record) note = {&table.records()[id], id, digest};
    return id != no_record;
  }

  /// The one place that decides what is late.
  template <class Source>
  SERIATE_NOINLINE static record_id place_after_judging(Table& table, stats& counts, const lookup_type& key,
                                                        key_digest digest, record_id id, Source&& event) {
    const ticks time = table.settings().order(event);
    record* const held = id == no_record ? nullptr : &table.records()[id];
    if (held != nullptr && table.contents().precedes_delivered(*held, time)) return ++counts.late, no_record;
    const bool straggles = table.clocks().straggles(time);
    if (straggles && table.clocks().refuses(table.contents(), id, held, time)) return ++counts.late, no_record;

    if (held == nullptr) {
      id = open(table, key, digest, time, std::forward<Source>(event));
    } else {
      append(table, id, *held, time, std::forward<Source>(event));
    }
    if (straggles) {
      table.records()[id].had_stragglers = true;
      ++counts.stragglers;
    }
    return id;
  }

  /// Adds the event if the guess is right, and nothing about the event needs a further look.
  template <class Source>
  SERIATE_INLINE static bool try_append(Table& table, const hint& guess, Source&& event) {
    const Settings& settings = table.settings();
    record& held = *guess.record;
    const ticks time = settings.order(event);
    if (!held.is_held() || !settings.same_key(held.key.value, std::invoke(settings.key_of, std::as_const(event))) ||
        !table.clocks().is_plain(time) || table.contents().precedes_delivered(held, time) ||
        clocks_type::is_leaving(held.clock)) [[unlikely]] {
      return false;
    }
    append(table, guess.id, held, time, std::forward<Source>(event));
    return true;
  }

  template <class Range, bool AskIndex, class Iterator>
  SERIATE_NOINLINE Iterator push_in_stages(Table& table, stats& counts, Iterator next, const auto& end,
                                           recent_type& recent, auto& on_late) {
    const Settings& settings = table.settings();
    const std::size_t count = detail::count_up_to(batch_size, next, end);
    const std::size_t keys_before = table.key_count();
    std::size_t misses = 0;
    std::array<hint, batch_size> hints;  // NOLINT(*-member-init): each stage sets what the next one reads
    const std::span<hint> batch(hints.data(), count);

    Iterator ahead = next;
    const auto hash = [&](hint& each) SERIATE_INLINE_LAMBDA {
      const event_type& event = *ahead;
      detail::prefetch_following<Range>(event);
      each.digest = table.digest_of_key(std::invoke(settings.key_of, event));
      if constexpr (AskIndex) table.index().prefetch(each.digest);
      ++ahead;
    };
    const auto ask_index = [&](hint& each) SERIATE_INLINE_LAMBDA {
      each.id = table.index().guess(each.digest);
      each.record = &table.records()[each.id];
      each.record->prefetch_self();
    };
    const auto push = [&](hint& each) SERIATE_INLINE_LAMBDA {
      const auto noted = [&]() SERIATE_INLINE_LAMBDA {
        const hint& note = recent[each.digest];
        return note.digest == each.digest ? &note : nullptr;
      };
      const hint* guess = AskIndex ? &each : noted();
      while (guess != nullptr && !try_append(table, *guess, detail::forward_element<Range>(*next))) [[unlikely]] {
        guess = AskIndex && guess == &each ? noted() : nullptr;
      }
      if (guess == nullptr) [[unlikely]] {
        ++misses;
        if (!place_and_note(table, counts, each.digest, recent[each.digest], detail::forward_element<Range>(*next)))
          std::invoke(on_late, detail::forward_element<Range>(*next));
      }
      ++next;
      return true;
    };

    if constexpr (AskIndex) {
      table.contents().with_append_stages([&](auto... prefetch) SERIATE_INLINE_LAMBDA {
        const auto on_record = [&](auto stage) SERIATE_INLINE_LAMBDA {
          return [stage](hint& each) SERIATE_INLINE_LAMBDA { stage(*each.record); };
        };
        detail::run_in_stages(batch, push, hash, ask_index, on_record(prefetch)...);
      });
    } else {
      detail::run_in_stages(batch, push, hash);
    }

    if constexpr (AskIndex) {
      batches_with_index_ -= batches_with_index_ != 0;
    } else if (misses - (table.key_count() - keys_before) > count / 4) {
      batches_with_index_ = retry_without_index;
    }
    return next;
  }

  [[no_unique_address]] typename Settings::allocator_type allocator_;
  recent_type* recent_ = nullptr;  // Made by the first batch.
  unsigned batches_with_index_ = 0;
};

}  // namespace seriate::detail
