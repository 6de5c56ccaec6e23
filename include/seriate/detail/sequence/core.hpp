// The calls of a `sequence_buffer`: a run of numbers, and what becomes of the strays beside it.
//
// A stray joins the run as soon as the run's known numbers reach it. So following a leap takes no more than to declare
// the strays' numbers known: the leap is then a hole like any other. A restart first starts a new run at the strays.
// A stray that does neither is handed back.
#pragma once

#include <seriate/detail/sequence/run.hpp>
#include <seriate/detail/sequence/strays.hpp>

namespace seriate::detail::sequence {

/// A parameter `on` has the three callbacks: `on.events`, `on.gap` and `on.refused`.
template <class Event, class Numbering, class Allocator>
class core : public run<Event, Numbering, Allocator> {
  using base = run<Event, Numbering, Allocator>;
  using stray_set = strays<Event, Allocator>;
  using stray = typename stray_set::iterator;
  using base::ahead, base::behind, base::is_ahead, base::known_end, base::refuse, base::counted;
  using base::state_, base::store_, base::clock_, base::counts_;

 public:
  using base::numbers, base::next, base::is_started, base::allocator, base::settle, base::call, base::start;

  core(const Numbering& settings, const Allocator& source) : base(settings, source) {}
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
    if (has_heap_bytes<Event>) for_each_stray(0, [&](stray at) { sum += detail::heap_bytes_of_one(at->second); });
    return sum;
  }

  sequence_stats stats() const noexcept {
    sequence_stats all = counts_;
    all.pushed = all.delivered + size() + all.duplicates + all.late + all.too_far;
    return all;
  }

  /// Only the shortest path is forced inline. The caller then stays small enough to be inlined into the user's loop.
  template <class Source>
  SERIATE_INLINE sequence_result push(Source&& event, auto& on_events) {
    detail::prefetch(std::addressof(event), read_ahead);
    if (!push_if_in_turn(event, on_events)) return push_out_of_turn(std::forward<Source>(event), on_events);
    return sequence_result::delivered;
  }

  /// Delivers in one span as many of these as are in their turn, if nothing is held, and returns how many.
  template <class Element>
  SERIATE_INLINE std::size_t push_in_turn(std::span<Element> events, auto& on_events) {
    if (store_.size() != 0 || state_ != call_state::ready) return 0;
    // Short enough that the callback finds the events still in the cache.
    const std::size_t most = lesser(events.size(), greater<std::size_t>(1, 4096 / sizeof(Event)));
    std::size_t taken = 0;
    std::uint64_t covered = 0;
    for (; taken < most && ahead(numbers.number_of(events[taken]) - covered) == 0; ++taken) {
      if (!numbers.is_usable(numbers.count_of(events[taken]))) break;
      covered += numbers.count_of(events[taken]);
      detail::prefetch(std::addressof(events[taken]), read_ahead);
    }
    if (taken != 0) this->deliver(events.first(taken), next() + covered, 0, on_events);
    if (this->is_trim_due()) this->release(on_events);
    return taken;
  }

  void tick(processing_time now, auto on) {
    settle(on.events);
    // Each second, it gives back memory that has lain unused.
    constexpr auto second = static_cast<std::uint64_t>(processing_span(std::chrono::seconds(1)).count());
    const reading before = clock_.now();
    clock_.tick(now);
    if (clock_.now() / second != before / second) this->trim(/*at_once=*/false);
    give_up_expired(on);
    if (strays_ && !strays_->watched_since) watch_from_now();
    if (is_watching() && clock_.since(*strays_->watched_since) >= numbers.max_wait()) review_strays(on);
    if (stray_count() == 0) strays_.reset();
  }

  std::optional<processing_time> next_tick() const noexcept {
    const auto due = [this](std::optional<reading> since) { return clock_.deadline(since, numbers.max_wait()); };
    if (known_stray(/*must_fit=*/true) || (state_ == call_state::unsettled && next() != known_end())) return due({});
    const auto review = is_watching() ? std::optional(due(strays_->watched_since)) : std::nullopt;
    if (next() == known_end() || !numbers.is_timed()) return review;
    const auto marks = clock_.marks_after(next());
    if (marks.empty() || precedes(marks.back().end, known_end())) return due({});
    return (std::min)(due(marks.front().seen), review.value_or((processing_time::max)()));
  }

  void skip_to(std::uint64_t number, auto on) {
    settle(on.events);
    if (!is_started()) start_at(number);
    give_up_to(next() + (is_ahead(number) ? ahead(number) : 0), gap_reason::skipped, on);
  }

  void flush(auto on) {
    settle(on.events);
    // No more will come, so a leap need not wait for the old run's silence.
    const bool may_go_back = strays_ && is_silent();
    while (const std::optional<stray_key> target = next_run(may_go_back)) {
      follow(*target, on);
      give_up_to(known_end(), gap_reason::lost, on);
    }
    hand_back_if(on, [](const stray_key& /*any*/) { return true; });
    give_up_to(known_end(), gap_reason::lost, on);
    strays_.reset();
    this->shrink_to_fit();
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
    for_each_stray(0, [&](stray at) {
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
  /// Events mostly come from an array, and mispredictions leave the processor too busy to read far enough ahead in it.
  static constexpr std::size_t read_ahead = 4096;  // bytes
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

  SERIATE_INLINE bool push_if_in_turn(auto& event, auto& on_events) {
    const std::uint64_t number = numbers.number_of(event);
    const std::uint64_t count = numbers.count_of(event);
    const std::uint64_t overlap = counted ? behind(number) : 0;
    const bool is_in_turn = counted ? overlap < count && numbers.is_usable(count) : ahead(number) == 0;
    if (!is_in_turn || state_ != call_state::ready) return false;
    this->deliver(std::span(std::addressof(event), 1), next() - overlap + count, overlap, on_events);
    if (store_.size() != 0 || this->is_trim_due()) [[unlikely]] {
      this->release(on_events);
    }
    return true;
  }

  template <class Source>
  sequence_result push_out_of_turn(Source&& event, auto& on_events) {
    if (state_ != call_state::ready) [[unlikely]] {
      return push_far(std::forward<Source>(event), on_events);
    }
    const std::uint64_t number = numbers.number_of(event);
    if (store_.is_near(ahead(number))) {
      this->expect(next() + ahead(number) + 1);
      return this->held_if(store_.hold_near(number, std::forward<Source>(event)));
    }
    // Where each event comes on two lines, half of all pushes end here.
    const bool is_recent = behind(number) <= lesser(numbers.lookback(), this->unbroken()) && !strays_;
    if (is_recent && numbers.is_usable(numbers.count_of(event))) return this->held_if(false);
    return push_far(std::forward<Source>(event), on_events);
  }

  /// A push in any state, and of any number. The functions above are its shortcuts.
  template <class Source>
  SERIATE_NOINLINE sequence_result push_far(Source&& event, auto& on_events) {
    settle(on_events);
    if (push_if_in_turn(event, on_events)) return sequence_result::delivered;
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

  void for_each_stray(std::uint64_t from, auto visit) const {
    if (strays_) strays_->for_each_from(numbers.distance(0, from), visit);
  }

  /// Whether a stray is part of the run: it is in its turn, or all the numbers before it are known to have been sent.
  bool is_known(const stray_key& key) const noexcept {
    return is_started() && (behind(key.first) < key.count || ahead(key.first) <= known_end() - next());
  }

  /// The first stray that is part of the run.
  std::optional<stray> known_stray(bool must_fit) const noexcept {
    if (stray_count() == 0) return std::nullopt;
    const auto first = strays_->from(numbers.distance(0, next()));
    const auto overlapping = strays_->before(first);
    if (is_started() && behind(overlapping->first.first) < overlapping->first.count) return overlapping;
    const bool fits = !must_fit || ahead(first->first.first) == 0 || this->has_room_for(first->first.first);
    return is_known(first->first) && fits ? std::optional(first) : std::nullopt;
  }

  /// Gives up the holes that have waited for `max_wait`, and starts the wait of those that have none.
  void give_up_expired(auto on) {
    if (!numbers.is_timed()) return give_up_to(next(), gap_reason::lost, on);
    clock_.pass(next());
    if (next() != known_end()) clock_.add(known_end(), clock_.now());
    give_up_to(clock_.expired_end(next(), numbers.max_wait()), gap_reason::lost, on);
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
        call(on.gap, this->give_up_hole(next() + most, reason));
        this->release(on.events);
      } else {
        return;
      }
    }
  }

  // The watch over the strays.

  void make_strays() {
    const typename stray_set::map::allocator_type source(allocator());
    strays_ = std::allocate_shared<stray_set>(allocator(), stray_set{typename stray_set::map(source), known_end()});
  }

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
    const std::optional<stray_key> target = next_run(/*may_go_back=*/true);
    if (is_silent() && target) {
      // A new run must have been watched itself, in case its first events have been overtaken.
      if (clock_.since(*target->seen) < numbers.max_wait()) return watch_from_now();
      follow(*target, on);
      return give_up_expired(on);
    }
    strays_->is_resting = is_silent() && stray_count() <= most_resting_strays;
    if (strays_->is_resting) return;
    // The new run's first events may have overtaken the old one's last, so each stray is kept for a second watch.
    hand_back_if(on, [this](const stray_key& key) { return clock_.since(*key.seen) / 2 >= numbers.max_wait(); });
    strays_->watched_end = known_end();
    watch_from_now();
  }

  /// Where to go on, and when the oldest stray there was seen.
  ///
  /// Strays that each lie within a window of the one before are a group. Two that are close prove that it is a run,
  /// since damaged numbers seldom are. The nearest run is chosen, so that no other is passed over, unless an older one
  /// is a restart. The first run of all needs no proof, though one that has it is preferred.
  std::optional<stray_key> next_run(bool may_go_back) const {
    const std::uint64_t from = is_started() || !strays_ ? next() : strays_->lowest(numbers);
    std::optional<stray_key> group;
    std::optional<stray_key> best;
    for_each_stray(from, [&](stray at) {
      const auto& [first, count, seen] = at->first;
      seen = seen.value_or(clock_.now());
      const std::uint64_t missing = strays_->gap_before(numbers, at, first);
      if (!group || missing >= numbers.window() || numbers.distance(group->first, first) >= numbers.horizon()) {
        group = at->first;
        return;
      }
      if (precedes(*seen, *group->seen)) group->seen = seen;
      const bool is_leap = is_started() && is_ahead(group->first);
      if (is_started() && (missing >= close_gap || !(is_leap || (may_go_back && may_be_restart(group->first))))) return;
      const bool may_replace = best && (best->first == group->first || (!is_leap && numbers.follows_restarts()));
      if (!best || (may_replace && precedes(*group->seen, *best->seen))) best = group;
    });
    return best || is_started() || stray_count() == 0 ? best : strays_->from(from)->first;
  }

  /// Goes on from this stray. A leap becomes a hole that has waited as long as the strays have.
  void follow(const stray_key& target, auto on) {
    if (!is_started()) return start_at(target.first);
    if (is_ahead(target.first)) {
      hand_back_if(on, [&](const stray_key& key) { return ahead(key.first) < ahead(target.first); });
      clock_.add(position_of(target.first), *target.seen);
      return expect_strays(target.first);
    }
    give_up_to(known_end(), gap_reason::lost, on);
    const typename base::gap notice{numbers.number_at(next()), numbers.number_at(target.first), 0, gap_reason::restart};
    start_at(target.first);
    ++counts_.restarts;
    call(on.gap, notice);
  }

  void start_at(std::uint64_t first) {
    start(first);
    expect_strays(first);
  }

  /// Declares known the strays in a window from `first` on.
  void expect_strays(std::uint64_t first) {
    for_each_stray(first, [&](stray at) {
      const std::uint64_t distance = numbers.distance(first, at->first.first);
      if (distance < numbers.window()) this->expect(next() + ahead(first) + distance + at->first.count);
      strays_->watched_end = known_end();
    });
    if (strays_) watch_from_now();
  }

  void hand_back(stray at, sequence_result why, auto on) {
    const auto node = strays_->held.extract(at);
    call(on.refused, std::move(node.mapped()), refuse(why));
  }

  /// Those that are part of the run stay.
  void hand_back_if(auto on, auto is_chosen) {
    for_each_stray(next(), [&](stray at) {
      const stray_key& key = at->first;
      if (!is_known(key) && is_chosen(key)) hand_back(at, this->why_refused(key.first, key.count), on);
    });
  }

  // Most buffers never have a stray, and so pay only for a pointer. It is not shared: `allocate_shared` is merely the
  // standard's one way to own an object that comes from an allocator.
  std::shared_ptr<stray_set> strays_;
};

}  // namespace seriate::detail::sequence
