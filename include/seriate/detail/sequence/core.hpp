// The calls of a `sequence_buffer`: a run of numbers, and the strays that may come to replace it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

#include <seriate/detail/sequence/run.hpp>
#include <seriate/detail/sequence/strays.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/support/ranges.hpp>

namespace seriate::detail::sequence {

template <class OnEvents, class OnGap, class OnRefused>
struct callbacks {
  OnEvents& events;
  OnGap& gap;
  OnRefused& refused;
};

template <class Event, class Numbering, class Allocator>
class core {
  using run_type = sequence::run<Event, Numbering, Allocator>;
  using stray_set = strays<Event, Numbering, Allocator>;
  using traits = std::allocator_traits<Allocator>;

 public:
  core(const Numbering& settings, const Allocator& allocator) : run_(settings, allocator), strays_(allocator) {}

  /// What has been moved from keeps its settings, and is as new.
  core(core&& other) noexcept(std::is_nothrow_copy_constructible_v<Numbering>)
      : core(other.numbers(), other.allocator()) {
    swap_state(other);
  }

  // NOLINTNEXTLINE(*-noexcept-move-*): between unequal allocators it allocates, as the standard containers do
  core& operator=(core&& other) noexcept((traits::propagate_on_container_move_assignment::value ||
                                          traits::is_always_equal::value) &&
                                         std::is_nothrow_copy_constructible_v<Numbering>) {
    if (this == &other) return *this;
    core next(other.numbers(), traits::propagate_on_container_move_assignment::value ? other.allocator() : allocator());
    if (next.allocator() != other.allocator()) {
      next.restore(other.progress());
      other.for_each([&](Event& event, const sequence_state& state) { next.restore_event(std::move(event), state); });
      const core emptied(std::move(other));
    } else {
      next.swap_state(other);
    }
    detail::replace(*this, next);
    return *this;
  }

  ~core() { stop_if_in_callback(); }

  void swap_state(core& other) noexcept {
    SERIATE_ASSERT(allocator() == other.allocator(), "seriate: swap_state needs equal allocators");
    stop_if_in_callback();
    other.stop_if_in_callback();
    run_.swap_state(other.run_);
    strays_.swap(other.strays_);
  }

  SERIATE_INLINE const auto& window() const noexcept { return run_.window(); }
  const Numbering& numbers() const noexcept { return window().numbers; }
  const Allocator& allocator() const noexcept { return window().allocator(); }
  bool is_started() const noexcept { return run_.is_started(); }
  std::size_t size() const noexcept { return window().size() + (strays_ ? strays_->size() : 0); }
  std::size_t bytes() const noexcept { return window().bytes() + (strays_ ? strays_->bytes() : 0); }

  sequence_stats stats() const noexcept {
    const auto& [duplicates, late, too_far, lost, restarts] = window().counts;
    const std::uint64_t delivered = window().delivered();
    return {delivered + size() + duplicates + late + too_far, delivered, duplicates, late, too_far, lost, restarts};
  }

  template <class Source, class OnEvents>
  SERIATE_INLINE sequence_result push(Source&& event, OnEvents& on_events) {
    if (run_.push_if_in_turn(event, on_events)) return sequence_result::delivered;
    return push_out_of_turn(std::forward<Source>(event), on_events);
  }

  template <class Range, class OnEvents, class OnRefused>
  SERIATE_INLINE void push_range(Range&& events, OnEvents& on_events, OnRefused& on_refused) {
    constexpr bool moves = !std::is_lvalue_reference_v<element_of<Range>>;
    using element = std::conditional_t<moves, std::remove_reference_t<element_of<Range>>, const Event>;
    using source = std::conditional_t<moves, element&&, element&>;
    const auto push_one = [&](auto&& event) SERIATE_INLINE_LAMBDA {
      const sequence_result result = push(static_cast<source>(event), on_events);
      if (result != sequence_result::delivered && result != sequence_result::held) {
        const bool is_started = run_.is_started();
        const scope_exit as_before([&] {
          if (!is_started) run_.window().state.set(call_state::unstarted);
        });
        run_.window().state.call(on_refused, static_cast<element_of<Range>>(event), result);
      }
    };
    settle(on_events);
    if constexpr (std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>) {
      // Short enough that the callback finds the events still in the cache.
      constexpr std::size_t longest_span = (std::max)(std::size_t{1}, 4096 / sizeof(Event));
      constexpr std::size_t singles_between_tries = 16;
      for (std::span left(std::ranges::data(events), std::ranges::size(events)); !left.empty();) {
        const std::span<element> piece = left.first(lesser(left.size(), longest_span));
        std::size_t taken = run_.starts_long_run(piece) ? run_.push_in_turn(piece, on_events) : 0;
        if (taken == 0) {
          taken = lesser(left.size(), singles_between_tries);
          for (auto& event : left.first(taken)) push_one(event);
        }
        left = left.subspan(taken);
      }
    } else {
      for (auto&& event : events) push_one(event);
    }
  }

  void expect_through(std::uint64_t number) {
    refuse_in_callback();
    if (run_.is_started()) run_.window().expect_before(number + 1);
  }

  SERIATE_INLINE auto new_holes() {
    refuse_in_callback();
    return run_.window().new_holes();
  }

  void tick(processing_time now, auto on) {
    settle(on.events);
    run_.stamp(now);
    if (strays_) {
      strays_->clock.tick(now);
      strays_->stamp();
      if (is_review_due()) review_strays(on);
      run_.stamp(now);
    }
    run_.give_up_to(run_.expired_end(), gap_reason::lost, on.events, on.gap);
  }

  std::optional<processing_time> next_tick() const noexcept {
    const std::optional<processing_time> for_holes = run_.next_tick();
    if (!strays_ || !numbers().is_timed() || (strays_->watch.resting && is_silent())) return for_holes;
    const auto& began = strays_->watch.began;
    const bool at_once = !began || strays_->has_unstamped() || strays_->watch.adopted;
    const auto for_strays =
        at_once ? strays_->clock.last_tick() : strays_->clock.deadline(*began, numbers().max_wait());
    return (std::min)(for_strays, for_holes.value_or(for_strays));
  }

  void skip_to(std::uint64_t number, auto on) {
    settle(on.events);
    if (!run_.is_started()) {
      run_.start(number);
      if (!strays_) return;
      strays_->stamp();
      return take_in_strays(on);
    }
    const std::uint64_t ahead = window().ahead(number);
    if (ahead < numbers().horizon()) run_.give_up_to(window().next() + ahead, gap_reason::skipped, on.events, on.gap);
  }

  void flush(auto on) {
    settle(on.events);
    if (strays_) {
      strays_->stamp();
      if (!adopt_strays(on)) hand_back(0, on.refused);
    }
    run_.give_up_to(window().known_end(), gap_reason::lost, on.events, on.gap);
    run_.shrink_to_fit();
  }

  void restart(std::optional<std::uint64_t> first, auto on) {
    require(first || numbers().is_timed(), "seriate: a restart needs a first number, or a max_wait to find one in");
    flush(on);
    run_.start(first);
  }

  void shrink_to_fit() {
    refuse_in_callback();
    run_.shrink_to_fit();
  }

  sequence_progress progress() const {
    sequence_progress saved{.stats = stats()};
    run_.save(saved);
    if (!strays_) return saved;
    if (strays_->watch.began) saved.strays_watched = strays_->clock.span_since(*strays_->watch.began);
    saved.moved_since_watch = !is_silent();
    saved.strays_adopted = strays_->watch.adopted;
    return saved;
  }

  /// Calls `visit(event, state)` for each event.
  void for_each(auto visit) const {
    window().for_each([&](Event& event) { visit(event, sequence_state{}); });
    if (strays_) strays_->for_each(visit);
  }

  void restore(const sequence_progress& saved) {
    refuse_in_callback();
    require(size() == 0, "seriate: progress can be restored only to an empty buffer");
    core fresh(numbers(), allocator());
    fresh.run_.restore(saved);
    if (saved.strays_watched || saved.moved_since_watch || saved.strays_adopted) {
      require(saved.next || !(saved.moved_since_watch || saved.strays_adopted), "seriate: the run has not started");
      stray_set& set = fresh.need_strays();
      if (saved.strays_watched) set.watch.began = set.clock.ago(*saved.strays_watched);
      set.watch.known_end -= saved.moved_since_watch ? 1U : 0U;
      set.watch.adopted = saved.strays_adopted;
    }
    swap_state(fresh);
  }

  void restore_event(Event&& event, const sequence_state& state) {
    refuse_in_callback();
    require(numbers().is_usable(numbers().count_of(event)), "seriate: a held event has an impossible count");
    if (!state.stray) return run_.restore_event(std::move(event));
    stray_set& set = need_strays();
    const auto seen = state.waited ? std::optional(set.clock.ago(*state.waited)) : std::nullopt;
    require(set.add(numbers(), std::move(event), seen), "seriate: two held events have the same number");
  }

 private:
  /// However small the window, there is room for enough strays to show a run among a few damaged numbers.
  static constexpr std::uint64_t least_stray_room = 64;
  /// While the run is silent, this many strays that show no run of their own are kept: a slow sender may be behind
  /// them.
  static constexpr std::size_t most_resting_strays = 16;

  SERIATE_INLINE void refuse_in_callback() const {
    detail::refuse_call_if(window().state.get() == call_state::in_callback);
  }
  void stop_if_in_callback() const noexcept { detail::stop_if(window().state.get() == call_state::in_callback); }

  /// Every call that delivers begins here.
  template <class OnEvents>
  SERIATE_INLINE void settle(OnEvents& on_events) {
    refuse_in_callback();
    if (window().state.get() == call_state::unsettled) [[unlikely]] {
      run_.release(on_events);
    }
  }

  stray_set& need_strays() { return strays_.get(window().known_end(), allocator()); }

  void forget_strays_if_none() noexcept {
    if (strays_ && strays_->size() == 0) strays_.reset();
  }

  /// Not forced inline, so that the compiler may inline it after its caller has been inlined.
  template <class Source, class OnEvents>
  sequence_result push_out_of_turn(Source&& event, OnEvents& on_events) {
    if (window().state.get() != call_state::ready) [[unlikely]] {
      return push_when_not_ready(std::forward<Source>(event), on_events);
    }
    return run_.push_if_near(std::forward<Source>(event),
                             [&]() SERIATE_INLINE_LAMBDA { return push_far(std::forward<Source>(event)); });
  }

  template <class Source, class OnEvents>
  SERIATE_NOINLINE sequence_result push_when_not_ready(Source&& event, OnEvents& on_events) {
    settle(on_events);
    return run_.push_if_in_turn(event, on_events) ? sequence_result::delivered : push_far(std::forward<Source>(event));
  }

  template <class Source>
  SERIATE_NOINLINE sequence_result push_far(Source&& event) {
    const std::uint64_t number = numbers().number_of(event);
    const std::uint64_t count = numbers().count_of(event);
    if (count == 0 && run_.is_started()) run_.window().expect_before(number);
    if (!numbers().is_usable(count))
      return run_.refuse(count == 0 ? sequence_result::duplicate : sequence_result::too_far);
    if (const std::uint64_t ahead = window().ahead(number); run_.is_started() && window().has_room_at(ahead)) {
      return run_.held_if(run_.window().hold(window().next() + ahead, std::forward<Source>(event)));
    }

    const bool is_stray = !run_.is_started() || (numbers().is_timed() && run_.is_stray(number));
    if (!is_stray || (strays_ && strays_->size() >= greater(numbers().window(), least_stray_room))) {
      return run_.refuse(run_.why_refused(number, count));
    }
    const scope_exit tidy([this] { forget_strays_if_none(); });
    return run_.held_if(need_strays().add(numbers(), std::forward<Source>(event)));
  }

  /// Whether the run has shown no new number since the watch over the strays was set.
  bool is_silent() const noexcept { return window().known_end() == strays_->watch.known_end; }

  bool is_review_due() const noexcept {
    const auto& watch = strays_->watch;
    if (watch.adopted) return true;
    if (!numbers().is_timed() || (watch.resting && is_silent())) return false;
    return strays_->clock.since(*watch.began) >= numbers().max_wait();
  }

  /// Ends a watch. A review looks at every stray, and a stray sees at most three, unless there are only a few.
  void review_strays(auto on) {
    if (adopt_strays(on)) return;
    if (is_silent() && strays_->size() <= most_resting_strays) {
      strays_->watch.resting = true;
      return;
    }
    // The old run's last events may have been overtaken by the new one's first, so what looks like a run gets a second
    // watch in which to see the old one silent.
    const bool shows_run = strays_->start_of_run(numbers(), /*needs_proof=*/true).has_value();
    hand_back(is_silent() ? 0 : numbers().max_wait() * (shows_run ? 2 : 1), on.refused);
    if (strays_) strays_->watch = {.began = strays_->clock.now(), .known_end = window().known_end()};
  }

  /// If the run is silent and the strays show another, goes on with that one. Returns whether it did.
  bool adopt_strays(auto on) {
    if (!strays_->watch.adopted) {
      const auto first = is_silent() ? strays_->start_of_run(numbers(), run_.is_started()) : std::nullopt;
      if (!first) return false;
      move_run_to(*first, on);
    }
    take_in_strays(on);
    return true;
  }

  void move_run_to(std::uint64_t first, auto on) {
    if (!run_.is_started()) return run_.start(first);
    // If the callback throws at the last notice, the run has already moved, and the next tick must go on from there.
    const auto notice = [&](typename run_type::gap gap) {
      strays_->watch.adopted = gap.resumes_at == numbers().number_at(first);
      std::invoke(on.gap, std::move(gap));
    };
    if (const std::uint64_t ahead = window().ahead(first); ahead < numbers().horizon()) {
      run_.give_up_to(window().next() + ahead, gap_reason::lost, on.events, notice);
    } else if (run_.is_stray(first)) {
      run_.give_up_to(window().known_end(), gap_reason::lost, on.events, on.gap);
      const auto expected = numbers().number_at(window().next());
      run_.start(first);
      ++run_.window().counts.restarts;
      run_.window().state.call(notice,
                               typename run_type::gap{expected, numbers().number_at(first), 0, gap_reason::restart});
    }
  }

  /// Moves into the window those that it comes to reach, and hands the others back.
  void take_in_strays(auto on) {
    strays_->watch.adopted = true;
    {
      const scope_exit tidy([this] { forget_strays_if_none(); });
      strays_->for_each_from(numbers().distance(0, window().next()),
                             [&](Event& event, stopwatch::reading seen, auto leave) {
                               if (!run_.take_in(event, strays_->clock.span_since(seen))) return;
                               leave();
                               run_.release(on.events);
                             });
    }
    if (strays_) hand_back(0, on.refused);
  }

  void hand_back(std::uint64_t least_wait, auto& on_refused) {
    const scope_exit tidy([this] { forget_strays_if_none(); });
    strays_->for_each_from(
        numbers().distance(0, window().next()), [&](Event& event, stopwatch::reading seen, auto leave) {
          if (strays_->clock.since(seen) < least_wait) return;
          leave();
          const auto why = run_.refuse(run_.why_refused(numbers().number_of(event), numbers().count_of(event)));
          run_.window().state.call(on_refused, std::move(event), why);
        });
  }

  run_type run_;
  on_demand<stray_set, Allocator> strays_;
};

}  // namespace seriate::detail::sequence
