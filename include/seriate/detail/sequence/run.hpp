// One run of numbers: whose turn it is, which numbers are held or missing, and delivery.
//
// Between calls, unless the state is `unsettled`, the next number is not held. So if any later one is known, the next
// is a hole.
#pragma once

#include <seriate/detail/sequence/event_store.hpp>
#include <seriate/detail/sequence/hole_clock.hpp>
#include <seriate/detail/support/callback_flag.hpp>

namespace seriate::detail::sequence {

/// All the reasons why a push can't take its usual path, in one value, so that the usual path makes one test.
enum class call_state : std::uint16_t {
  ready,
  in_callback,
  /// The first number is not known, or held events may be in their turn, as after a callback has thrown or a restore.
  unsettled
};

template <class Event, class Numbering, class Allocator>
class run {
 public:
  using range = sequence_range<typename Numbering::number_type>;
  using gap = sequence_gap<typename Numbering::number_type>;

  Allocator allocator() const noexcept { return store_.allocator(); }
  bool is_started() const noexcept { return is_started_; }
  position next() const noexcept { return store_.next(); }

  /// Notes that the numbers before this one have been sent.
  void expect_before(std::uint64_t number) {
    refuse_in_callback();
    if (is_started_ && is_ahead(number)) expect(next() + ahead(number));
  }

  std::vector<range> holes() const { return holes_from(next()); }

  SERIATE_INLINE std::vector<range> new_holes() {
    refuse_in_callback();
    if (!precedes(listed_end(), known_end())) return {};
    std::vector<range> found = holes_from(listed_end());
    at_.listed_end = known_end();
    return found;
  }

  void shrink_to_fit() {
    refuse_in_callback();
    trim(/*at_once=*/true);
  }

  [[no_unique_address]] Numbering numbers;

 protected:
  static constexpr bool counted = Numbering::counted;

  run(const Numbering& settings, const Allocator& allocator)
      : numbers(settings), store_(allocator), clock_(allocator), losses_(rebound<Allocator, loss>(allocator)) {
    start(settings.first());
  }

  void swap(run& other) noexcept {
    std::swap(is_started_, other.is_started_);
    std::swap(state_, other.state_);
    std::swap(at_, other.at_);
    std::swap(counts_, other.counts_);
    store_.swap(other.store_);
    std::swap(clock_, other.clock_);
    losses_.swap(other.losses_);
  }

  /// Forgets the old run, of which nothing may be held.
  void start(std::optional<position> first) noexcept {
    is_started_ = first.has_value();
    state_ = first ? call_state::ready : call_state::unsettled;
    store_.move_to(first.value_or(0));
    at_ = {next(), next(), next(), next()};
    clock_.forget_holes();
    losses_.clear();
  }

  // Where a number lies.

  std::uint64_t ahead(std::uint64_t number) const noexcept { return numbers.distance(next(), number); }
  std::uint64_t behind(std::uint64_t number) const noexcept { return numbers.distance(number, next()); }
  bool is_ahead(std::uint64_t number) const noexcept { return ahead(number) < numbers.horizon(); }

  /// Every number before this one is known to have been sent.
  position known_end() const noexcept { return latest(at_.known_end, next()); }
  void expect(position end) noexcept { at_.known_end = latest(at_.known_end, end); }

  /// How far `new_holes` has looked.
  position listed_end() const noexcept { return latest(at_.listed_end, next()); }

  /// Events that cover several numbers may start alike, so how many there are needs a limit of its own.
  bool has_room_for(std::uint64_t number) const noexcept {
    return ahead(number) < numbers.window() && (!counted || store_.size() < numbers.window());
  }

  // Callbacks.

  void refuse_in_callback() const { detail::refuse_call_if(state_ == call_state::in_callback); }

  /// Calls `callback(argument, detail)`, or leaves out the detail if it does not take one. If it throws, the next
  /// delivering call goes on with what is left.
  template <class Argument, class... Detail>
  SERIATE_INLINE void call(auto& callback, Argument&& argument, [[maybe_unused]] Detail... detail) {
    call_state after = call_state::unsettled;
    const call_state before = std::exchange(state_, call_state::in_callback);
    const scope_exit leave([&] { state_ = after; });
    if constexpr (std::is_invocable_v<decltype(callback), Argument, Detail...>) {
      std::invoke(callback, std::forward<Argument>(argument), detail...);
    } else {
      std::invoke(callback, std::forward<Argument>(argument));
    }
    after = before;
  }

  /// Every call that delivers begins here. Afterwards the state is `ready`, if the run has started.
  void settle(auto& on_events) {
    refuse_in_callback();
    if (state_ == call_state::ready || !is_started_) return;
    state_ = call_state::ready;
    release(on_events);
  }

  // Holding and refusing.

  /// Returns false for a duplicate. If this throws, the same events are held as before.
  template <class Source>
  bool hold(position at, Source&& event, bool even_if_covered = false) {
    const position end = at + numbers.count_of(event);
    const auto covers = [&](position held_at, const Event& held) {
      return !even_if_covered && !precedes(held_at + numbers.count_of(held), end);
    };
    if (!store_.hold(at, std::forward<Source>(event), numbers.window(), covers)) return false;
    expect(end);
    if (counted && precedes(latest(at, next()), at_.listed_end)) list_through(end);
    if (!precedes(next(), at)) state_ = call_state::unsettled;
    return true;
  }

  sequence_result held_if(bool is_new) noexcept {
    return is_new ? sequence_result::held : refuse(sequence_result::duplicate);
  }

  sequence_result refuse(sequence_result why) noexcept {
    if (why == sequence_result::duplicate) ++counts_.duplicates;
    if (why == sequence_result::late) ++counts_.late;
    if (why == sequence_result::too_far) ++counts_.too_far;
    return why;
  }

  /// Why an event that is neither in its turn nor held is refused.
  sequence_result why_refused(std::uint64_t number, std::uint64_t count) const noexcept {
    if (!is_started_ || is_ahead(number) || behind(number) < count) return sequence_result::too_far;
    // What is too old to be remembered counts as late, so "duplicate" is never said wrongly.
    const std::uint64_t back = behind(number);
    if (back > next() - at_.remembered_from) return sequence_result::late;
    const auto after = std::ranges::partition_point(losses_, [&](loss each) { return next() - each.end >= back; });
    const bool was_delivered = after == losses_.end() || next() - after->first <= back - count;
    return was_delivered ? sequence_result::duplicate : sequence_result::late;
  }

  /// How many numbers before the next one have been delivered with no gap among them.
  std::uint64_t unbroken() const noexcept {
    return next() - (losses_.empty() ? at_.remembered_from : losses_.back().end);
  }

  // Delivering.

  /// Delivers events that start `overlap` before the next number, and moves on to their `end`.
  SERIATE_INLINE void deliver(auto events, position end, std::uint64_t overlap, auto& on_events) {
    store_.move_to(end);
    counts_.delivered += events.size();
    call(on_events, events, overlap);
  }

  /// Delivers the held events whose turn has come, and now and then gives back memory.
  void release(auto& on_events) {
    store_.take_near([&](position at, Event& event)
                         SERIATE_INLINE_LAMBDA { deliver(std::span(std::addressof(event), 1), at + 1, 0, on_events); });
    if (store_.has_far() || is_trim_due()) release_far(on_events);
  }

  bool is_trim_due() const noexcept { return !precedes(next(), at_.trim_at); }

  SERIATE_NOINLINE void trim(bool at_once) {
    // The positions that lag must not fall so far behind that they would compare as ahead.
    at_ = {known_end(), listed_end(), next() + store_.trim_interval(), at_.remembered_from};
    clock_.pass(next());
    clock_.trim();
    store_.trim(at_once);
  }

  /// Moves on to the first held event, or to `limit` if that comes sooner. `release` must follow.
  gap give_up_hole(position limit, gap_reason reason) {
    const position first = next();
    position end = limit;
    store_.scan(first, limit, [&](position at, const Event& /*event*/) {
      end = at;
      return false;
    });
    note_loss(first, end);
    counts_.lost += end - first;
    store_.move_to(end);
    return {numbers.number_at(first), numbers.number_at(end), end - first, reason};
  }

  // Saving and restoring.

  void save_run(sequence_progress& saved) const {
    saved.bits = numbers.bits();
    if (!is_started_) return;
    saved.next = numbers.distance(0, next());
    saved.known = known_end() - next();
    saved.listed = listed_end() - next();
    saved.remembered = next() - at_.remembered_from;
    for (const auto& [first, end] : losses_) saved.losses.push_back({next() - first, end - first});
    for (const auto& [end, seen] : clock_.marks_after(next())) {
      saved.waits.push_back({end - next(), clock_.span_since(seen)});
    }
  }

  void restore_run(const sequence_progress& saved) {
    require(saved.bits == numbers.bits(), "seriate: the saved sequence numbers wrap at another width");
    require(saved.next || numbers.is_timed(), "seriate: a sequence that has not started needs a max_wait");
    require(saved.listed <= saved.known && saved.known <= 3 * longest_distance, "seriate: holes lie out of reach");
    counts_ = saved.stats;
    start(saved.next);
    if (!saved.next) return;
    at_.known_end += saved.known;
    at_.listed_end += saved.listed;
    at_.remembered_from -= saved.remembered;
    for (const auto& [back, count] : saved.losses) {
      require(back <= unbroken() && count <= back, "seriate: the losses are out of order");
      note_loss(next() - back, next() - back + count);
    }
    for (const auto& [distance, waited] : saved.waits) {
      require(distance <= saved.known, "seriate: a wait is for numbers that are not known");
      clock_.add(next() + distance, clock_.ago(waited));
    }
  }

  bool is_started_ = false;
  call_state state_ = call_state::unsettled;
  event_store<Event, counted, Allocator> store_;
  sequence_stats counts_;  // `pushed` is worked out from the others when it is asked for.
  hole_clock<Allocator> clock_;

 private:
  /// Numbers that were given up. The latest of them are kept, to tell a late event from a duplicate.
  struct loss {
    position first, end;
  };

  void note_loss(position first, position end) {
    constexpr std::size_t most_kept = 128;
    // Distances are taken back from the newest position, and must stay far from wrapping.
    while (losses_.size() == most_kept || (!losses_.empty() && end - at_.remembered_from > 2 * longest_distance)) {
      at_.remembered_from = losses_.front().end;
      losses_.erase(losses_.begin());
    }
    losses_.push_back({first, end});
  }

  /// The rest of `release`. Whatever the map holds comes after all of the ring's events.
  SERIATE_NOINLINE void release_far(auto& on_events) {
    const auto take = [&](position at, Event& event) {
      if (const position end = at + numbers.count_of(event); precedes(next(), end)) {
        deliver(std::span(std::addressof(event), 1), end, next() - at, on_events);
      } else {
        refuse(sequence_result::duplicate);  // Other events have covered all its numbers since it came.
      }
    };
    while (store_.take_far(take)) {
    }
    if (is_trim_due()) trim(/*at_once=*/false);
  }

  /// `new_holes` looks only at the events that start from `listed_end` on, so none may lie across it.
  void list_through(position end) {
    store_.scan(at_.listed_end, at_.known_end, [&](position at, const Event& event) {
      if (!precedes(at, end)) return false;
      end = latest(end, at + numbers.count_of(event));
      return true;
    });
    at_.listed_end = latest(at_.listed_end, end);
  }

  std::vector<range> holes_from(position missing) const {
    std::vector<range> found;
    const auto reach = [&](position end) {
      if (!precedes(missing, end)) return;
      found.push_back({numbers.number_at(missing), numbers.number_at(end - 1), end - missing});
    };
    // After an exception, an event that overlaps may still be held though it starts before the next number.
    const position first_event = missing == next() ? missing - longest_distance : missing;
    store_.scan(first_event, known_end(), [&](position at, const Event& event) {
      reach(at);
      missing = latest(missing, at + numbers.count_of(event));
      return true;
    });
    reach(known_end());
    return found;
  }

  struct {
    position known_end;        // It may lag behind `next`.
    position listed_end;       // So may this.
    position trim_at;          // Where to give memory back.
    position remembered_from;  // `losses_` has every loss from here on.
  } at_{};
  vector<loss, Allocator> losses_;  // Oldest first.
};

}  // namespace seriate::detail::sequence
