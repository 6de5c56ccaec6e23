// The core of a stream with keys: events vote in the `silence_judge`, and are held under a clock for each key.
//
// In dense traffic, single pushes wait in an *inbox* and go in as a batch, which overlaps their cache misses. It takes
// only events that can't be late, and is emptied before time moves or anybody looks. So nobody can tell that it exists.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <seriate/detail/keys/keyed_core.hpp>
#include <seriate/detail/support/arguments.hpp>
#include <seriate/detail/time/key_clocks.hpp>

namespace seriate::detail {

template <class Bare, bool Folds>
struct clocked_settings : Bare {
  /// Whether it has other deadlines than the gap after a key's last event.
  static constexpr bool is_prompt = Folds || !Bare::rule_type::has::only_pauses;
  time_rules time;
};

template <class Settings, class Holding>
class keyed_engine : public keyed_core<Settings, Holding, key_clocks<Settings>> {
  using base = keyed_core<Settings, Holding, key_clocks<Settings>>;
  using event_type = typename Settings::event_type;
  using time_type = typename Settings::time_type;
  using clocks_type = key_clocks<Settings>;

 public:
  using base::table;

  keyed_engine(const Settings& settings, const typename Settings::allocator_type& allocator)
      : base(settings, allocator), inbox_(allocator) {}

  silence_judge& time() noexcept { return clocks().judge(); }
  const silence_judge& time() const noexcept { return table().clocks().judge(); }
  std::size_t waiting() const noexcept { return inbox_.size(); }

  /// Replaces the judge. The keys that it holds are taken to have been heard just now.
  void set_time(silence_judge fresh) {
    time() = std::move(fresh);
    clocks().reconsider();
    table().for_each_id([&](record_id id) {
      detail::set_state(table(), id, detail::state_of(table(), id), table().contents().due(id, table().records()[id]));
    });
  }

  /// How far ahead of the stream a key's clock is, if it is surely wrong. `latest` is the judge's `latest_possible()`.
  std::optional<span_t<time_type>> offset_of(record_id id, ticks latest) const {
    const auto& held = table().records()[id];
    const auto own = table().clocks().last_arrival(id, held.clock);
    const std::optional<ticks> truth = time().belies(own.clock, own.moment(), held.had_stragglers, latest);
    if (!truth) return std::nullopt;
    const span_t<time_type> length = span_of<time_type>(distance(own.clock, *truth));
    return own.clock > *truth ? length : static_cast<span_t<time_type>>(span_t<time_type>{} - length);
  }

  /// Empties the inbox.
  SERIATE_INLINE void settle() {
    if (!inbox_.empty()) empty_inbox();
  }

  template <class Source>
  SERIATE_INLINE push_result push(source_id id, Source&& event, auto ceiling, auto& out, work_limit& left) {
    const ticks when = table().settings().order(event);
    auto& from = time().arrive(id, when);
    if (from.rest == 0 || inbox_.is_full() || is_unfinished_ || !clocks().cannot_be_late(when) ||
        is_over(when, ceiling)) [[unlikely]] {
      return push_slowly(id, std::forward<Source>(event), ceiling, out, left);
    }
    add_to_inbox(std::forward<Source>(event));
    --from.rest;
    return push_result::accepted;
  }

  template <class Range>
  void push_range(source_id id, Range&& events, auto ceiling, auto& out, auto& on_late, work_limit& left) {
    if constexpr (rereadable<Range>) {
      const auto end = std::ranges::end(events);
      auto next = std::ranges::begin(events);
      if (next == end) return poll(out, left);
      if (detail::count_up_to(round_size, next, end) == round_size) {
        for (settle(); next != end; poll(out, left)) next = push_batch<Range>(id, next, end, ceiling, on_late);
        return;
      }
    }
    detail::push_each(std::forward<Range>(events), on_late,
                      [&](auto&& event) { return push(id, std::forward<decltype(event)>(event), ceiling, out, left); });
  }

  SERIATE_NOINLINE void poll(auto& out, work_limit& left) {
    settle();
    time().settle();
    is_unfinished_ = has_unplanned() || this->may_be_due() || this->is_untidy();
    if (is_unfinished_) {
      left.spend(this->run(out, left.room(), [&](auto& to) { return serve_due(to) && this->enforce_capacity(to); }));
      is_unfinished_ = left.done.more;
    }
  }

  void tick(processing_time now, auto& out, work_limit& left) {
    settle();
    time().tick(now);
    poll(out, left);
    if constexpr (has::clock) left.spend(base::tick(now, out, left.room()));
  }

  std::optional<processing_time> next_tick() const noexcept {
    if (this->key_count() == 0 && inbox_.empty()) return std::nullopt;
    lane position{last_tick, last_tick};
    if constexpr (has_timers)
      position = {table().timers()[clocks_type::live].earliest(), table().timers()[clocks_type::patient].earliest()};
    const auto by_time = time().next_tick(position, has_unplanned() || this->may_be_due());
    const auto by_policy = base::next_tick();
    return !by_time || (by_policy && by_policy < by_time) ? by_policy : by_time;
  }

 private:
  using has = typename Settings::rule_type::has;
  static constexpr bool has_timers = base::contents_type::has_timers;
  static constexpr bool can_slice = requires(typename base::contents_type& contents) { contents.set_slices(0); };
  /// A cap on memory has to hold after every push.
  static constexpr std::size_t inbox_size =
      has::capacity ? 0 : std::clamp<std::size_t>(8192 / sizeof(event_type), 16, 256);

  clocks_type& clocks() noexcept { return table().clocks(); }

  template <class Iterator>
  static auto moving(Iterator first, Iterator last) {
    return std::ranges::subrange(std::make_move_iterator(first), std::make_move_iterator(last));
  }

  template <class Source>
  SERIATE_INLINE void add_to_inbox(Source&& event) {
    detail::construct(table().allocator(), inbox_.end(), std::forward<Source>(event));
    inbox_.extend(1);
  }

  SERIATE_NOINLINE void empty_inbox() {
    const std::size_t before = this->size();
    const scope_exit afterwards([&] { inbox_.pop_front(this->size() - before); });
    const ignore_all never_late;
    base::push_range(moving(inbox_.begin(), inbox_.end()), never_late);
    SERIATE_ASSERT(this->size() - before == inbox_.size(), "seriate: an event in the inbox was late");
  }

  /// Lets an event vote, if it is its turn. Returns whether that completes a round.
  bool count(source_id id, const event_type& event, auto ceiling) {
    auto& from = time()[id];
    const ticks when = table().settings().order(event);
    if (is_over(when, ceiling)) return ++time().counts().over_ceiling, false;
    if (from.rest != 0) return --from.rest, false;
    const ticks name = clocks_type::name_of(table().settings(), std::invoke(table().settings().key_of, event));
    return time().vote(id, when, static_cast<std::uint32_t>(name));
  }

  template <class Source>
  SERIATE_NOINLINE push_result push_slowly(source_id id, Source&& event, auto ceiling, auto& out, work_limit& left) {
    auto& from = time()[id];
    const bool ends_round = count(id, event, ceiling);
    const bool can_wait = inbox_size != 0 && from.last_rest != 0 && !ends_round && !is_unfinished_;
    push_result result = push_result::accepted;
    if (can_wait && clocks().cannot_be_late(table().settings().order(event))) {
      if (inbox_.is_full()) settle(), inbox_.make_room(inbox_size);
      add_to_inbox(std::forward<Source>(event));
    } else {
      settle();
      result = push_now(std::forward<Source>(event));
    }
    if (ends_round) time().end_round(id);
    if (!can_wait) poll(out, left);
    return result;
  }

  /// Events come out of the inbox as rvalues. With only those, a program compiles the way into the table once.
  push_result push_now(event_type&& event) { return base::push(std::move(event)); }
  push_result push_now(const event_type& event) {
    uninitialized<event_type> copy;
    detail::construct(table().allocator(), std::addressof(copy.value), event);
    const scope_exit afterwards([&] { copy.value.~event_type(); });
    return push_now(std::move(copy.value));
  }

  /// The events of a batch vote first. They are then held as if all had come at its end, but are judged late by the
  /// watermark from before it. Returns where it stopped.
  template <class Range, class Iterator>
  Iterator push_batch(source_id id, Iterator first, const auto& end, auto ceiling, auto& on_late) {
    constexpr bool has_ceiling = !std::is_same_v<decltype(ceiling), no_ceiling>;
    const std::size_t size = detail::count_up_to(long_run, first, end);
    const ticks last = table().settings().order(*std::ranges::next(first, static_cast<std::ptrdiff_t>(size - 1)));
    Iterator next = first;
    for (std::size_t left = size; left != 0;) {
      auto& from = time().arrive(id, last);
      const auto passed = static_cast<std::size_t>(has_ceiling ? 0 : lesser<ticks>(from.rest, left));
      from.rest -= passed;
      left -= passed;
      std::ranges::advance(next, static_cast<std::ptrdiff_t>(passed));
      bool ends_round = false;
      for (; left != 0 && !ends_round; ++next, --left) {
        // The votes are the first to touch a batch, so each fetches its like in the next round.
        if constexpr (std::contiguous_iterator<Iterator>)
          detail::prefetch(std::to_address(next),
                           static_cast<std::size_t>(round_size + from.last_rest) * sizeof(event_type));
        ends_round = count(id, *next, ceiling);
      }
      if (ends_round) time().end_round(id);
    }
    time().arrive(id, last);
    if constexpr (expiring_container<Range>) {
      base::push_range(moving(first, next), on_late);
    } else {
      base::push_range(std::ranges::subrange(first, next), on_late);
    }
    return next;
  }

  /// Whether a fold visits each key only once for each delay, as it may in a replay or a backlog that it has to judge.
  bool folds_in_slices() const noexcept {
    return can_slice && !time().was_live() && time().told() == 0 && !time().rules().trusts_clocks();
  }

  /// Keys have no timers along clocks that had not started when they were planned, and late ones if they had slices
  /// or waited for a backlog.
  std::array<bool, 4> started() const noexcept {
    return {time().is_ticked(), time().told() != 0, folds_in_slices(), !time().is_in_order()};
  }
  bool has_unplanned() const noexcept {
    return has_timers && (started() != planned_for_ || table().unplanned != no_record);
  }

  /// Returns whether it finished.
  bool serve_due([[maybe_unused]] auto& to) {
    if constexpr (has_timers) {
      if constexpr (can_slice) table().contents().set_slices(folds_in_slices() ? time().rules().delay : 0);
      if (std::exchange(planned_for_, started()) != started()) table().unplanned = 0;
      for (record_id& id = table().unplanned; id != no_record; detail::spend(to.effort, 1)) {
        if (to.effort == 0) return false;
        id = table().records().next(id);
        if (id != no_record) table().replan(id), ++id;
      }
      const auto on_due = [&](record_id id) SERIATE_INLINE_LAMBDA { return look_at(id, to); };
      for (std::size_t axis = 0; axis < clocks_type::axes;) {
        auto& timers = table().timers()[axis];
        if (timers.earliest() >= clocks().axis(axis)) {
          ++axis;
        } else if (timers.fire(clocks().axis(axis), to.effort, on_due)) {
          return false;
        } else {
          axis = 0;  // What it has split off is due along the first.
        }
      }
    }
    return true;
  }

  /// Delivers what a key has due, and replaces its timers.
  SERIATE_INLINE fate look_at(record_id id, auto& to) {
    auto& held = table().records()[id];
    const auto own = held.clock;
    const auto now = clocks().read(id, own);
    if (now.has_passed(table().contents().due(id, held))) [[likely]] {
      std::optional<ticks> name;
      if (clocks().is_unjudged(own)) name = clocks_type::name_of(table().settings(), held.key.value);
      time().ended().reserve(name.has_value());
      const scope_exit afterwards([&]() SERIATE_INLINE_LAMBDA {
        clocks().note_passed(own, now.passed, name);
        if (time().rules().refuses_late && held.is_held()) seal(id, now.passed.deadline);
      });
      if (const fate result = this->serve_apart(id, now, nullptr, to); result != fate::later) return result;
    }
    if (const auto clock = clocks().overdue_ahead(id, own)) [[unlikely]] {
      split_off(id, *clock);
    }
    if (held.is_held()) table().replan(id);
    detail::spend(to.effort, 1);
    return fate::freed;
  }

  /// Makes a key refuse the rest of the sessions that it has delivered.
  void seal(record_id id, ticks deadline) noexcept {
    auto& held = table().records()[id];
    table().contents().refuse_before(held, lesser(add_ticks(deadline, 1), table().contents().due(id, held).first));
    clocks().note_delivered(table().contents().delivered_until(held));
  }

  /// Gives the sessions that are far ahead of the key's clock a record of their own, which is due at once.
  SERIATE_COLD void split_off(record_id id, const key_clock_state& clock) {
    auto& held = table().records()[id];
    const auto& time_of = table().settings().order;
    table().cut_back(id, [&](std::span<event_type> sorted) {
      std::size_t kept = sorted.size();
      for (std::size_t i = sorted.size(); i != 0 && clocks().is_ahead(held.clock, time_of(sorted[i - 1])); --i) {
        const ticks before = i == 1 ? table().contents().delivered_until(held) : time_of(sorted[i - 2]);
        if (time_of(sorted[i - 1]) > table().rule().deadline(before, before)) kept = i - 1;
      }
      this->restore_key(held.key.value, moving(sorted.data() + kept, sorted.data() + sorted.size()),
                        {.had_stragglers = held.had_stragglers, .clock = clock});
      clocks().forget_ahead(held.clock);
      return kept;
    });
  }

  fifo<event_type, typename Settings::allocator_type> inbox_;
  bool is_unfinished_ = false;  // The last delivery stopped early.
  std::array<bool, 4> planned_for_{};
};

}  // namespace seriate::detail
