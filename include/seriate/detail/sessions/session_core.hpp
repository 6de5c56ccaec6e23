// The session buffer's logic: which events are late, which sessions are due, and how they are delivered.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <ranges>

#include <seriate/detail/keys/batch_hints.hpp>
#include <seriate/detail/sessions/key_table.hpp>
#include <seriate/detail/sessions/session_walk.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/push_result.hpp>
#include <seriate/session.hpp>
#include <seriate/stats.hpp>

namespace seriate::detail {

template <class Settings, class Allocator>
class session_core : public key_table<Settings, Allocator> {
  using table = key_table<Settings, Allocator>;
  using event_type = typename table::event_type;
  using lookup_type = typename table::lookup_type;
  using has = typename table::has;
  using record = typename table::record;
  using time_type = typename Settings::time_type;
  using hint_table = batch_hints<record>;
  using table::events_;
  using table::index_;
  using table::keys_;
  using table::rule_;
  using table::settings_;

 public:
  using table::restore;
  using table::table;

  bool in_callback() const noexcept { return static_cast<bool>(in_callback_); }

  seriate::progress<time_type> progress() const noexcept {
    seriate::progress<time_type> now{from_ticks<time_type>(watermark_), stats_};
    now.stats.pushed = stats_.delivered + this->size() + stats_.late;
    return now;
  }

  void restore(const seriate::progress<time_type>& saved) noexcept {
    watermark_ = greater(watermark_, detail::to_ticks(saved.watermark));
    stats_ = saved.stats;
  }

  void adopt(session_core& other) {
    restore(other.progress());
    table::adopt(other);
  }

  template <class Source>
  SERIATE_INLINE push_result push(Source&& event) {
    const lookup_type& key = std::invoke(settings_.key_of, std::as_const(event));
    const record_id id = place(key, this->digest_of_key(key), std::forward<Source>(event));
    return id == no_record ? push_result::late : push_result::accepted;
  }

  template <class Range>
  void push_range(Range&& events, auto& on_late) {
    const auto calling = in_callback_.raise();
    if constexpr (rereadable<Range>) {
      const auto end = std::ranges::end(events);
      if (hints_ == nullptr) hints_ = ::new (this->arena_.carve(sizeof(hint_table), cache_line)) hint_table;
      for (auto next = std::ranges::begin(events); next != end;) {
        // While only a few keys are active, the hints' own notes are enough.
        const bool ask_index = this->size() != 0 && (this->is_cold() || batches_with_index_ != 0);
        next = ask_index ? push_batch<Range, true>(next, end, *hints_, on_late)
                         : push_batch<Range, false>(next, end, *hints_, on_late);
      }
    } else {
      detail::push_each(std::forward<Range>(events), on_late,
                        [&](auto&& event) { return push(std::forward<decltype(event)>(event)); });
    }
  }

  SERIATE_INLINE delivery advance(time_type watermark, auto& on_session, std::size_t limit) {
    watermark_ = greater(watermark_, detail::to_ticks(watermark));
    return may_be_due() ? deliver_due(on_session, limit) : delivery{};
  }

  delivery tick([[maybe_unused]] processing_time now, auto& on_session, std::size_t limit) {
    return run(on_session, limit, [&](auto& to) {
      if constexpr (has::clock) {
        const auto close = [&](record_id id, close_reason reason) {
          return close_key(id, reason, to) ? fate::freed : fate::still_due;
        };
        if (this->clock_.tick(now, to.effort, close)) return false;
      }
      return enforce_capacity(to);
    });
  }

  delivery flush(auto& on_session, std::size_t limit) {
    return run(on_session, limit, [&](auto& to) {
      while (this->key_count() != 0) {
        const record_id id = keys_.next(flushed_);
        flushed_ = id == no_record ? 0 : id;
        if (id == no_record) continue;
        if (keys_.in_use(id + table::lead)) this->prefetch_contents(id + table::lead);
        if (!close_key(id, close_reason::flush, to)) return false;
      }
      return true;
    });
  }

  delivery close(const lookup_type& key, auto& on_session, std::size_t limit) {
    const record_id id = this->find(key);
    return run(on_session, limit, [&](auto& to) { return id == no_record || close_key(id, close_reason::closed, to); });
  }

  std::optional<time_type> next_advance() const noexcept {
    if (this->size() != 0 && may_be_due()) return from_ticks<time_type>(watermark_);
    if constexpr (table::has_timers) {
      if (this->size() != 0 && this->timers_.earliest() < rule_.never)
        return from_ticks<time_type>(this->timers_.earliest() + 1);
    }
    return std::nullopt;
  }

  std::optional<processing_time> next_tick() const noexcept {
    if constexpr (has::clock) {
      if (this->size() != 0) return this->clock_.next_tick();
    }
    return std::nullopt;
  }

 private:
  /// After the hints alone have missed too many held keys, so many batches ask the index.
  static constexpr unsigned retry_without_index = 256;

  /// Where a delivering call sends its sessions.
  template <class OnSession>
  struct outlet {
    OnSession& on_session;
    std::size_t room;
    std::size_t effort = effort_for(room);
  };

  /// Keeps the loop of `push_batch` small enough for the registers.
  template <class Source>
  SERIATE_NOINLINE record_id place_out_of_line(const lookup_type& key, key_digest digest, Source&& event) {
    return place(key, digest, std::forward<Source>(event));
  }

  /// Returns the record that took the event, or `no_record` if it is late.
  template <class Source>
  SERIATE_INLINE record_id place(const lookup_type& key, key_digest digest, Source&& event) {
    record_id id = this->find(key, digest);
    const ticks time = settings_.order(event);
    const bool straggles = time < watermark_;
    if (straggles && is_late(id, time)) [[unlikely]] {
      ++stats_.late;
      return no_record;
    }
    if (id == no_record) {
      id = this->insert(key, digest, time, this->usual_size_class(), std::forward<Source>(event));
    } else {
      this->append(id, keys_[id], time, std::forward<Source>(event));
    }
    if (straggles) [[unlikely]] {
      keys_[id].had_stragglers = true;
      ++stats_.stragglers;
    }
    return id;
  }

  /// Of an event behind the watermark: neither could a session of its own still be open, nor does it reach a held one.
  SERIATE_NOINLINE bool is_late(record_id id, ticks time) const {
    const ticks deadline = rule_.deadline(time, time);
    return deadline < watermark_ && (id == no_record || keys_[id].bound.first() > deadline);
  }

  /// Pushes some events in passes, each of which prefetches what the next one reads. Returns where it stopped.
  template <class Range, bool AskIndex, class Iterator>
  SERIATE_NOINLINE Iterator push_batch(Iterator next, const auto& end, hint_table& hints, auto& on_late) {
    const auto batch = hints.batch(detail::count_up_to(hint_table::capacity, next, end));
    for (Iterator ahead = next; auto& hint : batch) {
      const event_type& event = *ahead;
      hint.digest = this->digest_of_key(std::invoke(settings_.key_of, event));
      if constexpr (AskIndex) index_.table().prefetch(hint.digest);
      ++ahead;
    }
    if constexpr (AskIndex) {
      hint_table::ask_index(batch, index_.table(), keys_);
      if (this->is_cold()) {
        for (const auto& hint : batch) hint.record->prefetch_end();
      }
    }

    std::size_t keys_and_misses = this->key_count();
    for (auto hint = batch.begin(); hint != batch.end(); ++hint, ++next) {
      const event_type& event = *next;
      detail::prefetch_following<Range>(event);
      const lookup_type& key = std::invoke(settings_.key_of, event);
      const key_digest digest = hint->digest;
      if (const auto& guess = hints.template guess<AskIndex>(*hint); guess.digest == digest) [[likely]] {
        record& held = *guess.record;
        const ticks time = settings_.order(event);
        if (held.is_held() && settings_.same_key(held.key.value, key) && time >= watermark_) [[likely]] {
          this->append(guess.id, held, time, detail::forward_element<Range>(*next));
          continue;
        }
      }
      const record_id id = place_out_of_line(key, digest, detail::forward_element<Range>(*next));
      ++keys_and_misses;
      if (id == no_record) {
        std::invoke(on_late, detail::forward_element<Range>(*next));
      } else {
        hints.note({&keys_[id], id, digest});
      }
    }
    if constexpr (AskIndex) {
      batches_with_index_ -= batches_with_index_ != 0;
    } else if (keys_and_misses - this->key_count() > batch.size() / 4) {
      batches_with_index_ = retry_without_index;
    }
    return next;
  }

  SERIATE_INLINE bool may_be_due() const noexcept {
    bool due = false;
    if constexpr (table::has_timers) due = this->timers_.earliest() < watermark_;
    if constexpr (has::capacity) due = due || this->evictions_.may_evict(this->size(), this->bytes());
    return due;
  }

  /// Runs `work`, which delivers to an outlet and returns whether it finished.
  template <class OnSession>
  SERIATE_INLINE delivery run(OnSession& on_session, std::size_t limit, auto work) {
    const auto calling = in_callback_.raise();
    outlet<OnSession> to{on_session, limit};
    const bool finished = work(to);
    return {limit - to.room, !finished};
  }

  SERIATE_NOINLINE delivery deliver_due(auto& on_session, std::size_t limit) {
    return run(on_session, limit, [&](auto& to) {
      if constexpr (table::has_timers) {
        if (this->timers_.fire(watermark_, to.effort, [&](record_id id) { return deliver_due_of(id, to); }))
          return false;
      }
      return enforce_capacity(to);
    });
  }

  /// Delivers a key's sessions until it is gone or the next is not due.
  SERIATE_INLINE fate deliver_due_of(record_id id, auto& to) {
    for (record& held = keys_[id];;) {
      const first_session first = find_first_session(held, watermark_ - 1);
      if (held.bound.deadline(rule_) >= watermark_) return fate::later;
      if (to.room == 0) return fate::still_due;
      if (deliver(id, held, first.size, first.end.reason, to)) return fate::freed;
    }
  }

  /// Delivers all of a key's sessions, for `reason` where the rule gives none. Returns false if it ran out of room.
  bool close_key(record_id id, close_reason reason, auto& to) {
    record& held = keys_[id];
    held.timer_trails_bound = true;
    while (to.room != 0) {
      const first_session first = find_first_session(held, last_tick);
      const bool ended = first.is_cut || first.end.deadline < watermark_;
      if (deliver(id, held, first.size, ended ? first.end.reason : reason, to)) return true;
    }
    return false;
  }

  bool enforce_capacity([[maybe_unused]] auto& to) {
    if constexpr (has::capacity) {
      const auto size_of = [&](record_id id) { return events_.size(keys_[id]); };
      for (record_id id = 0; (id = this->evictions_.victim(this->size(), this->bytes(), size_of)) != no_record;) {
        this->evictions_.reserve();
        this->evictions_.prefetch_successor(id, [&](record_id next) { this->prefetch_contents(next); });
        const std::size_t size_before = this->size();
        const scope_exit note_if_interrupted([&] {
          if (!keys_.in_use(id) || this->size() == size_before) return;
          keys_[id].links.evicting = true;
          this->evictions_.suspect(id);
        });
        if (!close_key(id, rule_.capacity_reason(), to)) return false;
      }
    }
    return true;
  }

  /// Sorts as much of a key's events as its first session needs. The block always keeps an event beyond that session
  /// while there is a backlog, so only the key's last session empties it.
  SERIATE_INLINE first_session find_first_session(record& held, ticks horizon) {
    events_.sort(held, held.bound.deadline(rule_));
    for (;;) {
      const first_session first = detail::walk<event_type>(held.events(), settings_.order, rule_, held.bound, horizon);
      if (!held.has_backlog || first.size < held.events().size()) [[likely]] {
        return first;
      }
      // The walk took the end of the block for the end of the key.
      held.bound.walk_to(held.bound.walked(), held.bound.walked());
      events_.recall(held);
    }
  }

  /// Hands a key's first `size` events to the callback. Returns whether the key is gone.
  SERIATE_INLINE bool deliver(record_id id, record& held, std::size_t size, close_reason reason, auto& to) {
    const std::span<event_type> events = held.events().first(size);
    const bool whole_key = size == held.events().size();
    const std::size_t heap_bytes = detail::heap_bytes_of<event_type>(events);
    session<typename Settings::key_type, event_type> leaving(held.key.value, events, reason, held.had_stragglers);
    bool returned = false;
    const scope_exit remove([&]() SERIATE_INLINE_LAMBDA {
      if (!returned && !leaving.taken()) return;
      const std::size_t count = size - leaving.kept();
      this->remove_front(id, held, count, heap_bytes - detail::heap_bytes_of<event_type>(events.subspan(count)));
      stats_.delivered += count;
      ++stats_.sessions;
      --to.room;
    });
    std::invoke(to.on_session, leaving);
    returned = true;
    return whole_key && leaving.kept() == 0;
  }

  ticks watermark_ = 0;
  stats stats_;
  record_id flushed_ = 0;        // Where the last `flush` stopped.
  hint_table* hints_ = nullptr;  // Made by the first `push_range`.
  unsigned batches_with_index_ = 0;
  callback_flag in_callback_;
};

}  // namespace seriate::detail
