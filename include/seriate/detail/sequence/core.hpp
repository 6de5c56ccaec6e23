// The calls of a `sequence_buffer`: a run of numbers, and what becomes of the strays beside it.
//
// A stray joins the run as soon as the run's known numbers reach it. So following a leap takes no more than to declare
// the strays' numbers known: the leap is then a hole like any other. A restart first starts a new run at the strays.
// A stray that does neither is handed back.
#pragma once

#include <memory>
#include <ranges>

#include <seriate/detail/sequence/run.hpp>
#include <seriate/detail/sequence/strays.hpp>
#include <seriate/detail/support/ranges.hpp>

namespace seriate::detail::sequence {

template <class OnEvents, class OnGap, class OnRefused>
struct callbacks {
  OnEvents& events;
  OnGap& gap;
  OnRefused& refused;
};

template <class Event, class Numbering, class Allocator>
class core : public run<Event, Numbering, Allocator> {
  using base = run<Event, Numbering, Allocator>;
  using stray_set = strays<Event, Allocator>;
  using stray = typename stray_set::iterator;
  using traits = std::allocator_traits<Allocator>;
  using base::ahead, base::behind, base::is_ahead, base::known_end, base::settle, base::refuse, base::counted;
  using base::state_, base::store_, base::clock_, base::counts_;

 public:
  using base::numbers, base::next, base::is_started, base::allocator;

  core(const Numbering& settings, const Allocator& source) : base(settings, source) {}

  /// What has been moved from keeps its settings, and is as new.
  core(core&& other) noexcept(std::is_nothrow_copy_constructible_v<Numbering>)
      : core(other.numbers, other.allocator()) {
    swap_state(other);
  }

  // NOLINTNEXTLINE(*-noexcept-move-*): between unequal allocators it allocates, as the standard containers do
  core& operator=(core&& other) noexcept((traits::propagate_on_container_move_assignment::value ||
                                          traits::is_always_equal::value) &&
                                         std::is_nothrow_copy_constructible_v<Numbering>) {
    if (this == &other) return *this;
    core moved(other.numbers, traits::propagate_on_container_move_assignment::value ? other.allocator() : allocator());
    if (moved.allocator() != other.allocator()) {
      moved.restore(other.progress());
      other.for_each([&](const Event& event, const sequence_state& state) {
        moved.restore_event(std::move(const_cast<Event&>(event)), state);
      });
      const core emptied(std::move(other));
    } else {
      moved.swap_state(other);
    }
    detail::replace(*this, moved);
    return *this;
  }

  ~core() { detail::stop_if(state_ == call_state::in_callback); }

  void swap_state(core& other) noexcept {
    SERIATE_ASSERT(allocator() == other.allocator(), "seriate: swap_state needs equal allocators");
    detail::stop_if(state_ == call_state::in_callback || other.state_ == call_state::in_callback);
    base::swap(other);
    strays_.swap(other.strays_);
  }

  std::size_t size() const noexcept { return store_.size() + stray_count(); }

  std::size_t bytes() const noexcept {
    std::size_t sum = store_.bytes() + stray_count() * (sizeof(Event) + bookkeeping);
    if ((has_heap_bytes_member<Event> || has_heap_bytes_function<Event>) && strays_) {
      for (const auto& [key, event] : strays_->held) sum += detail::heap_bytes_of_one(event);
    }
    return sum;
  }

  sequence_stats stats() const noexcept {
    const auto& [delivered, duplicates, late, too_far, lost, restarts] = counts_;
    return {delivered + size() + duplicates + late + too_far, delivered, duplicates, late, too_far, lost, restarts};
  }

  template <class Source>
  SERIATE_INLINE sequence_result push(Source&& event, auto& on_events) {
    detail::prefetch(std::addressof(event), base::read_ahead);
    if (state_ != call_state::ready) [[unlikely]] {
      settle(on_events);
      if (state_ != call_state::ready) return push_far(std::forward<Source>(event));
    }
    const std::uint64_t number = numbers.number_of(event);
    const std::uint64_t count = numbers.count_of(event);
    const std::uint64_t overlap = counted ? behind(number) : 0;
    if (counted ? overlap < count && numbers.is_usable(count) : ahead(number) == 0) {
      this->deliver(std::span(std::addressof(event), 1), next() - overlap + count, overlap, on_events);
      if (store_.size() != 0 || this->is_trim_due()) this->release(on_events);
      return sequence_result::delivered;
    }
    if (store_.is_near(ahead(number))) {
      this->expect(next() + ahead(number) + 1);
      return this->held_if(store_.hold_near(number, std::forward<Source>(event)));
    }
    // Where each event comes on two lines, half of all pushes end here.
    const std::uint64_t surely_delivered = lesser(numbers.lookback(), this->unbroken());
    if (behind(number) <= surely_delivered && numbers.is_usable(count) && !strays_) return this->held_if(false);
    return push_far(std::forward<Source>(event));
  }

  template <class Range>
  SERIATE_INLINE void push_range(Range&& events, auto& on_events, auto& on_refused) {
    constexpr bool moves = !std::is_lvalue_reference_v<element_of<Range>>;
    using element = std::conditional_t<moves, std::remove_reference_t<element_of<Range>>, const Event>;
    const auto push_one = [&](auto&& event) SERIATE_INLINE_LAMBDA {
      const auto result = push(static_cast<std::conditional_t<moves, element&&, element&>>(event), on_events);
      if (result == sequence_result::delivered || result == sequence_result::held) return;
      this->call(on_refused, static_cast<element_of<Range>>(event), result);
    };
    settle(on_events);
    if constexpr (std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>) {
      constexpr std::size_t singles_between_tries = 16;
      for (std::span left(std::ranges::data(events), std::ranges::size(events)); !left.empty();) {
        std::size_t taken = push_in_turn<element>(left, on_events);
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

  void tick(processing_time now, auto on) {
    settle(on.events);
    this->note_time(now);
    this->stamp_holes();
    give_up_to(this->expired_end(), gap_reason::lost, on);
    if (!strays_) return;
    if (!strays_->watched_since) watch_from_now();
    if (is_watching() && clock_.since(*strays_->watched_since) >= numbers.max_wait()) review_strays(on);
    this->stamp_holes();
    if (stray_count() == 0) strays_.reset();
  }

  std::optional<processing_time> next_tick() const noexcept {
    const std::optional<processing_time> for_holes = this->next_tick_for_holes();
    if (known_stray(/*must_fit=*/true) || (is_watching() && !strays_->watched_since)) return clock_.last_tick();
    if (!is_watching()) return for_holes;
    const processing_time review = clock_.deadline(*strays_->watched_since, numbers.max_wait());
    return (std::min)(review, for_holes.value_or(review));
  }

  void skip_to(std::uint64_t number, auto on) {
    settle(on.events);
    if (!is_started()) {
      this->start(number);
      if (strays_) expect_strays(number, number + numbers.window() - 1);
    }
    give_up_to(next() + (is_ahead(number) ? ahead(number) : 0), gap_reason::skipped, on);
  }

  void flush(auto on) {
    settle(on.events);
    // No more will come, so a leap need not wait for the old run's silence.
    const bool may_go_back = strays_ && is_silent();
    while (const std::optional<stray_group> group = next_run(may_go_back)) {
      follow(*group, on);
      give_up_to(known_end(), gap_reason::lost, on);
    }
    hand_back_if(on, [this](const stray_key& key) { return !is_known(key.first); });
    give_up_to(known_end(), gap_reason::lost, on);
    strays_.reset();
    this->shrink_to_fit();
  }

  void restart(std::optional<std::uint64_t> first, auto on) {
    require(first || numbers.is_timed(), "seriate: a restart needs a first number, or a max_wait to find one in");
    flush(on);
    this->start(first);
  }

  sequence_progress progress() const {
    sequence_progress saved{.stats = stats()};
    this->save_run(saved);
    if (stray_count() == 0) return saved;
    if (strays_->watched_since) saved.strays_watched = clock_.span_since(*strays_->watched_since);
    saved.moved_since_watch = !is_silent();
    return saved;
  }

  /// Calls `visit(event, state)` for each event.
  void for_each(auto visit) const {
    store_.scan(next() - longest_distance, known_end(), [&](position /*at*/, const Event& event) {
      visit(event, sequence_state{});
      return true;
    });
    if (!strays_) return;
    strays_->for_each_from(0, [&](stray at) {
      const std::optional<reading>& seen = at->first.seen;
      visit(at->second, sequence_state{true, seen ? std::optional(clock_.span_since(*seen)) : std::nullopt});
    });
  }

  void restore(const sequence_progress& saved) {
    this->refuse_in_callback();
    require(size() == 0, "seriate: progress can be restored only to an empty buffer");
    require(saved.next || !saved.moved_since_watch, "seriate: the run has not started");
    core fresh(numbers, allocator());
    fresh.restore_run(saved);
    if (saved.strays_watched || saved.moved_since_watch) fresh.make_strays();
    if (saved.strays_watched) fresh.strays_->watched_since = fresh.clock_.ago(*saved.strays_watched);
    if (saved.moved_since_watch) --fresh.strays_->watched_end;
    swap_state(fresh);
  }

  void restore_event(Event&& event, const sequence_state& state) {
    this->refuse_in_callback();
    stray_key key = key_of(event);
    require(numbers.is_usable(key.count), "seriate: a held event has an impossible count");
    const bool may_overlap = counted && behind(key.first) <= numbers.horizon();
    require(state.stray || (is_started() && (is_ahead(key.first) || may_overlap)),
            "seriate: a held event's turn has passed");
    if (state.stray && !strays_) make_strays();
    if (state.waited) key.seen = clock_.ago(*state.waited);
    const bool is_new = state.stray ? strays_->held.try_emplace(key, std::move(event)).second
                                    : this->hold(position_of(key.first), std::move(event), /*even_if_covered=*/counted);
    require(is_new, "seriate: two held events have the same number");
  }

 private:
  /// A run that has just begun may have lost a few events already, so this many missing numbers are still close.
  static constexpr std::uint64_t close_gap = 16;
  /// However small the window, there is room for enough strays to show a run among a few damaged numbers.
  static constexpr std::uint64_t least_stray_room = 64;
  /// While the run is silent, this many strays that show no run of their own are kept: the sender may only be slow.
  static constexpr std::size_t most_resting_strays = 16;

  stray_key key_of(const Event& event) const {
    return {numbers.distance(0, numbers.number_of(event)), numbers.count_of(event)};
  }
  position position_of(std::uint64_t number) const noexcept {
    return is_ahead(number) ? next() + ahead(number) : next() - behind(number);
  }

  // Pushing.

  /// Delivers in one span as many of these as are in their turn, and returns how many. Finding the end of a short run
  /// costs more than pushing its events singly, so it first probes a few events on, and may give up at once.
  template <class Element>
  SERIATE_INLINE std::size_t push_in_turn(std::span<Element> events, auto& on_events) {
    const auto probe = lesser<std::size_t>(events.size() - 1, 7);
    std::uint64_t covered = 0;
    for (const Event& event : events.first(probe)) covered += numbers.count_of(event);
    if (ahead(numbers.number_of(events[probe]) - covered) != 0 || store_.size() != 0 || !is_started()) return 0;

    // Short enough that the callback finds the events still in the cache.
    const std::size_t most = lesser(events.size(), greater<std::size_t>(1, 4096 / sizeof(Event)));
    std::size_t taken = 0;
    for (covered = 0; taken < most && ahead(numbers.number_of(events[taken]) - covered) == 0; ++taken) {
      if (!numbers.is_usable(numbers.count_of(events[taken]))) break;
      covered += numbers.count_of(events[taken]);
      detail::prefetch(std::addressof(events[taken]), base::read_ahead);
    }
    if (taken != 0) this->deliver(events.first(taken), next() + covered, 0, on_events);
    if (this->is_trim_due()) this->release(on_events);
    return taken;
  }

  /// For an event that is not in its turn, and for which the ring has no place.
  template <class Source>
  SERIATE_NOINLINE sequence_result push_far(Source&& event) {
    const stray_key key = key_of(event);
    if (key.count == 0) this->expect_before(key.first);
    if (!numbers.is_usable(key.count)) {
      return refuse(key.count == 0 ? sequence_result::duplicate : sequence_result::too_far);
    }
    if (is_started() && this->has_room_for(key.first)) {
      return this->held_if(this->hold(next() + ahead(key.first), std::forward<Source>(event)));
    }
    const bool has_room = stray_count() < greater(numbers.window(), least_stray_room);
    if (!has_room || !is_stray(key.first)) return refuse(this->why_refused(key.first, key.count));
    if (stray_count() == 0) make_strays();
    strays_->is_resting = false;
    return this->held_if(strays_->held.try_emplace(key, std::forward<Source>(event)).second);
  }

  /// Whether a number for which the window has no room may belong to a new run.
  bool is_stray(std::uint64_t number) const noexcept {
    if (!is_started() || !numbers.is_timed()) return numbers.is_timed();
    if (is_ahead(number)) return ahead(number) >= numbers.window();
    if (may_be_restart(number)) return true;
    // A run that began as strays goes on as strays, even where its numbers come to look like old ones.
    return stray_count() != 0 && strays_->gap_before(numbers, strays_->from(number), number) < close_gap;
  }

  bool may_be_restart(std::uint64_t number) const noexcept {
    return numbers.follows_restarts() && behind(number) > numbers.lookback();
  }

  // Holes, and the strays that the run reaches.

  std::size_t stray_count() const noexcept { return strays_ ? strays_->held.size() : 0; }

  /// Whether all the numbers before this one are known to have been sent, and it has not had its turn.
  bool is_known(std::uint64_t number) const noexcept { return is_started() && ahead(number) <= known_end() - next(); }

  /// The first stray from the next number on, if it is known.
  std::optional<stray> known_stray(bool must_fit) const noexcept {
    if (stray_count() == 0 || !is_started()) return std::nullopt;
    const stray first = strays_->from(numbers.distance(0, next()));
    for (const stray each : {strays_->before(first), first}) {
      if (behind(each->first.first) < each->first.count) return each;  // It is in its turn.
    }
    const std::uint64_t number = first->first.first;
    if (!is_known(number) || (must_fit && !this->has_room_for(number))) return std::nullopt;
    return first;
  }

  /// Delivers the events before `end`, and reports each hole among them. Strays join the run as it reaches them.
  void give_up_to(position end, gap_reason reason, auto on) {
    for (;;) {
      if (const std::optional<stray> found = known_stray(/*must_fit=*/true)) {
        const bool is_new = this->hold(position_of((*found)->first.first), std::move((*found)->second));
        if (is_new) strays_->held.erase(*found);
        if (!is_new) hand_back(*found, sequence_result::duplicate, on);
      } else if (state_ == call_state::unsettled && is_started()) {
        settle(on.events);
      } else if (precedes(next(), end)) {
        const std::optional<stray> stop = known_stray(/*must_fit=*/false);
        const std::uint64_t most = stop ? lesser(end - next(), ahead((*stop)->first.first)) : end - next();
        this->call(on.gap, this->give_up_hole(next() + most, reason));
        this->release(on.events);
      } else {
        return;
      }
    }
  }

  // The watch over the strays.

  void make_strays() { strays_ = std::allocate_shared<stray_set>(allocator(), known_end(), allocator()); }

  /// Whether the run has shown no new number since the watch was set.
  bool is_silent() const noexcept { return known_end() == strays_->watched_end; }

  bool is_watching() const noexcept {
    return stray_count() != 0 && numbers.is_timed() && !(strays_->is_resting && is_silent());
  }

  void watch_from_now() noexcept {
    strays_->watched_since = clock_.now();
    for (const auto& [key, event] : strays_->held) key.seen = key.seen.value_or(clock_.now());
  }

  /// Ends a watch. A review looks at every stray, and a stray sees only a few reviews, unless there are few strays.
  void review_strays(auto on) {
    const std::optional<stray_group> group = next_run(/*may_go_back=*/true);
    if (is_silent() && group) {
      // A new run must have been watched itself, in case its first events have been overtaken.
      if (clock_.since(group->seen) < numbers.max_wait()) return watch_from_now();
      follow(*group, on);
      return give_up_to(this->expired_end(), gap_reason::lost, on);
    }
    strays_->is_resting = is_silent() && stray_count() <= most_resting_strays;
    if (strays_->is_resting) return;
    // The new run's first events may have overtaken the old one's last, so each stray is kept for a second watch.
    hand_back_if(on, [this](const stray_key& key) { return clock_.since(*key.seen) / 2 >= numbers.max_wait(); });
    strays_->watched_end = known_end();
    watch_from_now();
  }

  /// The group to go on with: the nearest, so that no other is passed over, unless an older one is a restart.
  std::optional<stray_group> next_run(bool may_go_back) const {
    if (stray_count() == 0) return std::nullopt;
    for (const auto& [key, event] : strays_->held) key.seen = key.seen.value_or(clock_.now());
    const std::uint64_t from = is_started() ? numbers.distance(0, next()) : strays_->lowest(numbers);
    std::optional<stray_group> best;
    strays_->for_each_group(numbers, from, is_started() ? close_gap : numbers.window(), [&](const stray_group& group) {
      const bool is_leap = is_started() && is_ahead(group.first);
      // A start needs no proof, though a group that has one is preferred.
      if (is_started() && !(group.proven && (is_leap || (may_go_back && may_be_restart(group.first))))) return;
      const bool goes_first = best && !is_leap && numbers.follows_restarts() && precedes(group.seen, best->seen);
      if (!best || (group.proven == best->proven ? goes_first : group.proven)) best = group;
    });
    return best;
  }

  /// Makes the group a part of the run, or else starts a new run with it. `give_up_to` then delivers it.
  void follow(const stray_group& group, auto on) {
    const bool is_leap = is_started() && is_ahead(group.first);
    const bool is_restart = is_started() && !is_leap;
    if (is_restart) give_up_to(known_end(), gap_reason::lost, on);
    const typename base::gap notice{numbers.number_at(next()), numbers.number_at(group.first), 0, gap_reason::restart};
    if (is_leap)
      hand_back_if(on,
                   [&](const stray_key& key) { return !is_known(key.first) && ahead(key.first) < ahead(group.first); });
    clock_.reserve(stray_count());
    if (!is_leap) this->start(group.first);
    expect_strays(group.first, group.last);
    if (!is_restart) return;
    ++counts_.restarts;
    this->call(on.gap, notice);
  }

  /// Declares the numbers of these strays known. The holes among them have waited for as long as the strays have.
  void expect_strays(std::uint64_t first, std::uint64_t last) {
    watch_from_now();
    strays_->for_each_from(numbers.distance(0, first), [&](stray at) {
      const auto& [number, count, seen] = at->first;
      if (numbers.distance(first, number) > numbers.distance(first, last)) return;
      this->expect(next() + ahead(first) + numbers.distance(first, number) + count);
      clock_.add(known_end(), *seen);
    });
    strays_->watched_end = known_end();
  }

  void hand_back(stray at, sequence_result why, auto on) {
    const auto node = strays_->held.extract(at);
    this->call(on.refused, std::move(node.mapped()), refuse(why));
  }

  void hand_back_if(auto on, auto is_chosen) {
    if (!strays_) return;
    strays_->for_each_from(numbers.distance(0, next()), [&](stray at) {
      if (is_chosen(at->first)) hand_back(at, this->why_refused(at->first.first, at->first.count), on);
    });
  }

  // Most buffers never have a stray, and so pay only for a pointer. It is not shared: `allocate_shared` is merely the
  // standard's one way to own an object that comes from an allocator.
  std::shared_ptr<stray_set> strays_;
};

}  // namespace seriate::detail::sequence
