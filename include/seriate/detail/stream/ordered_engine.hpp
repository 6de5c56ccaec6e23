// A stream over a `reorder_buffer`: the judge's value is the buffer's watermark.
//
// A size limit releases the oldest events early, and moves the watermark to them. Strays from the future are never the
// oldest, so they would pile up until one was released. They get half of the room, and any more are handed back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/stream/arguments.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/detail/watermark/judge.hpp>
#include <seriate/detail/watermark/judge_state.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

template <class Buffer>
class ordered_engine {
  using event_type = typename Buffer::event_type;
  using time_type = typename Buffer::time_type;

 public:
  static constexpr std::size_t callback_count = 1;

  template <class Arguments>
  SERIATE_INLINE static auto& outlet(const Arguments& arguments) noexcept {
    return arguments.template callback<0>();
  }

  ordered_engine(Buffer&& buffer, const judge_rules& rules, bool /*refuses_late*/,
                 const watermark_progress<time_type>& time)
      : judge_(rules, judge::manner::firm), buffer_(std::move(buffer)) {
    detail::restore_judge(judge_, time);
  }

  ordered_engine empty_clone() const { return {buffer_.empty_clone(), judge_.rules(), false, {}}; }

  void swap_state(ordered_engine& other) noexcept {
    std::swap(judge_, other.judge_);
    buffer_.swap_state(other.buffer_);
    strays_.swap(other.strays_);
    std::swap(knows_strays_, other.knows_strays_);
  }

  judge& time() noexcept { return judge_; }
  const judge& time() const noexcept { return judge_; }
  /// For the calls that only look.
  const Buffer& buffer() const noexcept { return buffer_; }
  std::size_t size() const noexcept { return buffer_.size(); }
  bool empty() const noexcept { return buffer_.empty(); }

  /// For the calls that change it behind the engine's back.
  Buffer& lend_buffer() noexcept {
    knows_strays_ = false;
    return buffer_;
  }

  void restore_time(const watermark_progress<time_type>& saved) {
    judge restored(judge_.rules(), judge::manner::firm);
    detail::restore_judge(restored, saved);
    judge_ = std::move(restored);
    knows_strays_ = false;
  }

  template <class Source>
  SERIATE_INLINE push_result push(source_id source, Source&& event, auto ceiling, auto& out, std::size_t limit) {
    const push_result result = hold(source, std::forward<Source>(event), ceiling);
    poll(out, limit);
    return result;
  }

  template <class Range>
  delivery push_range(source_id source, Range&& events, auto ceiling, auto& out, auto& on_late, std::size_t limit) {
    if constexpr (rereadable<Range>) {
      if (!is_limited()) {
        observe_all(source, events, ceiling);
        buffer_.push_range(std::forward<Range>(events), on_late);
        return poll(out, limit);
      }
    }
    detail::push_each(std::forward<Range>(events), on_late,
                      [&](auto&& event) { return hold(source, std::forward<decltype(event)>(event), ceiling); });
    return poll(out, limit);
  }

  SERIATE_INLINE delivery poll(auto& out, std::size_t limit) {
    return buffer_.advance(detail::time_of<time_type>(judge_.value()), out, limit);
  }

  delivery tick(processing_time now, auto& out, std::size_t limit) {
    judge_.tick(now);
    return poll(out, limit);
  }

  delivery flush(auto& out, std::size_t limit) { return lend_buffer().flush(out, limit); }

  /// The buffer must be empty.
  void forget_times() {
    Buffer fresh = buffer_.empty_clone();
    fresh.restore(seriate::progress<time_type>{.stats = buffer_.stats()});
    lend_buffer().swap_state(fresh);
    judge_.forget();
  }

  std::optional<processing_time> next_tick() const noexcept {
    const std::optional<time_type> next = buffer_.next_advance();
    if (!next) return std::nullopt;
    const ticks needed = detail::to_ticks(*next);
    const bool is_due = needed <= greater(judge_.value(), detail::to_ticks(buffer_.watermark()));
    return judge_.sources().after_last_tick(is_due ? 0 : judge_.until_past(needed - 1));
  }

 private:
  SERIATE_INLINE ticks time_of(const event_type& event) const {
    return core_access::of(buffer_).settings().order(event);
  }
  SERIATE_INLINE std::size_t most_events() const noexcept { return core_access::of(buffer_).settings().most_events; }
  SERIATE_INLINE bool is_limited() const noexcept { return most_events() != no_limit; }

  SERIATE_INLINE bool believes(source_id source, ticks time, no_ceiling /*none*/) noexcept {
    return judge_.try_pass(time) || judge_.observe(source, time);
  }

  bool believes(source_id source, ticks time, ticks ceiling) noexcept {
    return judge_.admits(source, time, ceiling) && believes(source, time, no_ceiling{});
  }

  /// Between two votes, the judge needs only the newest time and the last, if it believes them.
  template <class Range>
  void observe_all(source_id source, Range& events, auto ceiling) {
    const auto end = std::ranges::end(events);
    for (auto next = std::ranges::begin(events); next != end;) {
      const std::size_t unheard = std::is_same_v<decltype(ceiling), no_ceiling> ? judge_.times_before_vote() : 0;
      auto stop = next;
      std::size_t count = 0;
      ticks newest = 0;
      ticks last = 0;
      for (; count != unheard && stop != end; ++count, ++stop) {
        const event_type& event = *stop;
        detail::prefetch_following<Range>(event);
        last = time_of(event);
        newest = greater(newest, last);
      }
      if (count != 0 && judge_.try_pass_many(count, newest, last)) next = stop;
      if (stop != end) ++stop;
      for (; next != stop; ++next) believes(source, time_of(*next), ceiling);
    }
  }

  template <class Source>
  SERIATE_INLINE push_result hold(source_id source, Source&& event, auto ceiling) {
    const ticks time = time_of(event);
    if (!believes(source, time, ceiling) && is_limited()) [[unlikely]] {
      return hold_doubted(source, time, std::forward<Source>(event));
    }
    return buffer_.push(std::forward<Source>(event));
  }

  template <class Source>
  SERIATE_NOINLINE push_result hold_doubted(source_id source, ticks time, Source&& event) {
    review_strays();
    // A true jump has to be believed before its events have used up their room, with some votes to spare.
    judge_.set_room_for_doubt(most_events() / 2 - lesser(most_events() / 2, ballot::capacity));
    // With no line yet, nothing tells a stray from the first events of a stream that is denser than the limit allows.
    const bool has_room = strays_.size() < most_events() / 2;
    if (!has_room && judge_.line_of(source).exists()) {
      auto counts = buffer_.progress();
      ++counts.stats.late;
      buffer_.restore(counts);
      return push_result::late;
    }
    if (strays_.size() == strays_.capacity()) strays_.reserve(2 * strays_.size() + 1);
    const push_result result = buffer_.push(std::forward<Source>(event));
    if (result == push_result::accepted) note_stray(time);
    return result;
  }

  void note_stray(ticks time) {
    strays_.push_back(time);
    std::ranges::push_heap(strays_, std::greater{});
  }

  /// Leaves in `strays_` the times of just those events that are held and not believed.
  void review_strays() {
    if (!knows_strays_) {
      strays_.clear();
      buffer_.visit([&](std::span<const event_type> held) {
        for (const event_type& event : held) note_stray(time_of(event));
      });
      knows_strays_ = true;
    }
    const ticks passed = greater(judge_.newest(), detail::to_ticks(buffer_.watermark()));
    for (; !strays_.empty() && strays_.front() <= passed; strays_.pop_back()) {
      std::ranges::pop_heap(strays_, std::greater{});
    }
  }

  judge judge_;
  Buffer buffer_;
  std::vector<ticks> strays_;  // a heap, earliest first
  bool knows_strays_ = false;
};

}  // namespace seriate::detail
