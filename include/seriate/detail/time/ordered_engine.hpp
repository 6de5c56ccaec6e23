// A stream over a `reorder_buffer`: the `order_judge` gives the buffer its watermark.
//
// A size limit releases the oldest events early, and moves the watermark to them. Strays from the future are never the
// oldest, so they would pile up until one was released. They get half of the room, and any more are handed back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <seriate/detail/support/arguments.hpp>
#include <seriate/detail/support/core_access.hpp>
#include <seriate/detail/support/ranges.hpp>
#include <seriate/detail/time/order_judge.hpp>
#include <seriate/detail/time/progress.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

template <class Buffer>
class ordered_engine {
  using event_type = typename Buffer::event_type;
  using time_type = typename Buffer::time_type;

 public:
  static constexpr std::size_t callback_count = 1;
  static constexpr bool has_windows = false;

  SERIATE_INLINE static auto& outlet(const auto& arguments) noexcept { return arguments.template callback<0>(); }

  /// There may be a `time` to go on from. A program that gives none does not compile the code that restores it.
  ordered_engine(Buffer&& buffer, const time_rules& rules, const auto&... time)
      : judge_(rules), buffer_(std::move(buffer)) {
    (restore_time(time), ...);
  }

  ordered_engine& engine() noexcept { return *this; }
  const ordered_engine& engine() const noexcept { return *this; }
  order_judge& judge() noexcept { return judge_; }
  order_judge& time() noexcept { return judge_; }
  const order_judge& time() const noexcept { return judge_; }
  std::size_t size() const noexcept { return buffer_.size(); }
  bool empty() const noexcept { return buffer_.empty(); }
  const Buffer& buffer() const noexcept { return buffer_; }

  /// For the calls that change it behind the engine's back.
  Buffer& lend_buffer() noexcept {
    strays_.reset();
    return buffer_;
  }

  Buffer& bare() noexcept { return lend_buffer(); }

  void restore_time(const auto& saved) {
    judge_ = detail::restored<order_judge>(judge_.rules(), saved);
    strays_.reset();
  }

  /// The buffer must be empty.
  void forget_watermark() {
    Buffer fresh = buffer_.empty_clone();
    fresh.restore(seriate::progress<time_type>{.stats = buffer_.stats()});
    lend_buffer().swap_state(fresh);
  }

  ordered_engine empty_clone() const { return {buffer_.empty_clone(), judge_.rules()}; }

  void swap_state(ordered_engine& other) noexcept {
    std::swap(judge_, other.judge_);
    lend_buffer().swap_state(other.lend_buffer());
  }

  template <class Source>
  SERIATE_INLINE push_result push(source_id id, Source&& event, auto ceiling, auto& out, work_limit& left) {
    const push_result result = hold(id, std::forward<Source>(event), ceiling);
    poll(out, left);
    return result;
  }

  template <class Range>
  void push_range(source_id id, Range&& events, auto ceiling, auto& out, auto& on_late, work_limit& left) {
    if constexpr (rereadable<Range> && std::is_same_v<decltype(ceiling), no_ceiling>) {
      if (!is_limited() && !judge_.has_tie()) {
        observe_all(id, events);
        buffer_.push_range(std::forward<Range>(events), on_late);
        return poll(out, left);
      }
    }
    detail::push_each(std::forward<Range>(events), on_late,
                      [&](auto&& event) { return hold(id, std::forward<decltype(event)>(event), ceiling); });
    poll(out, left);
  }

  SERIATE_INLINE void poll(auto& out, work_limit& left) {
    left.spend(buffer_.advance(detail::time_of<time_type>(judge_.watermark()), out, left.room()));
  }

  void tick(processing_time now, auto& out, work_limit& left) {
    judge_.tick(now);
    poll(out, left);
  }

  std::optional<processing_time> next_tick() const noexcept {
    const std::optional<time_type> next = buffer_.next_advance();
    if (!next) return std::nullopt;
    return judge_.next_tick(detail::to_ticks(*next) <=
                            greater(judge_.watermark(), detail::to_ticks(buffer_.watermark())));
  }

 private:
  const auto& settings() const noexcept { return core_access::of(buffer_).settings(); }
  bool is_limited() const noexcept { return settings().most_events != no_limit; }

  /// During a rest, the judge needs only the latest time.
  template <class Range>
  void observe_all(source_id id, Range& events) {
    const auto end = std::ranges::end(events);
    for (auto next = std::ranges::begin(events); next != end;) {
      auto stop = next;
      std::size_t count = 0;
      ticks latest = 0;
      for (const ticks rest = judge_[id].rest; count != rest && stop != end; ++count, ++stop) {
        const event_type& event = *stop;
        detail::prefetch_following<Range>(event);
        latest = greater(latest, settings().order(event));
      }
      if (count != 0 && judge_.pass(id, count, latest)) next = stop;
      if (stop != end) ++stop;
      for (; next != stop; ++next) judge_.observe(id, settings().order(*next));
    }
  }

  template <class Source>
  SERIATE_INLINE push_result hold(source_id id, Source&& event, auto ceiling) {
    const ticks time = settings().order(event);
    const bool is_believed = is_over(time, ceiling) ? (judge_.ignore(id), false) : judge_.observe(id, time);
    if ((!is_believed && is_limited()) || judge_.is_tie(time))
      return hold_unusual(id, time, is_believed, std::forward<Source>(event));
    return buffer_.push(std::forward<Source>(event));
  }

  template <class Source>
  SERIATE_NOINLINE push_result hold_unusual(source_id id, ticks time, bool is_believed, Source&& event) {
    if (!settings().order.breaks_ties && judge_.is_tie(time) && detail::to_ticks(buffer_.watermark()) == time + 1) {
      // Its like have left, but it can still follow them in order.
      auto* const only = std::addressof(event);
      if constexpr (std::is_lvalue_reference_v<Source>) {
        buffer_.restore(std::span(only, 1));
      } else {
        buffer_.restore(std::ranges::subrange(std::make_move_iterator(only), std::make_move_iterator(only + 1)));
      }
      return push_result::accepted;
    }
    if (is_believed || !is_limited()) return buffer_.push(std::forward<Source>(event));

    // With no line yet, or while nothing else comes, these may well be the stream itself.
    const std::size_t room = settings().most_events / 2;
    if (review_strays() >= room && judge_[id].line != 0 && judge_[id].doubted_in_a_row < room) {
      auto counts = buffer_.progress();
      ++counts.stats.late;
      buffer_.restore(counts);
      return push_result::late;
    }
    note_stray(time);
    return buffer_.push(std::forward<Source>(event));
  }

  void note_stray(ticks time) {
    strays_->push_back(time);
    std::ranges::push_heap(*strays_, std::greater{});
  }

  /// Returns how many events are held and not believed.
  std::size_t review_strays() {
    if (!strays_) {
      strays_.emplace();
      buffer_.visit([&](std::span<const event_type> held) {
        for (const event_type& event : held) note_stray(settings().order(event));
      });
    }
    const ticks passed = greater(judge_.front(), detail::to_ticks(buffer_.watermark()));
    for (; !strays_->empty() && strays_->front() <= passed; strays_->pop_back())
      std::ranges::pop_heap(*strays_, std::greater{});
    return strays_->size();
  }

  order_judge judge_;
  Buffer buffer_;
  std::optional<std::vector<ticks>> strays_;  // Their times, as a heap with the earliest first, once they are needed.
};

}  // namespace seriate::detail
