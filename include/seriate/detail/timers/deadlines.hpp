// One timer for each record of a table, kept lazily.
//
// A deadline that moves later leaves its timer alone: the timer fires early, and is renewed then. A deadline that moves
// earlier, or goes away, gives its record a new generation, which makes the old timer stale. Stale timers are dropped
// when they fire, or swept out once they outnumber the others.
//
// Where time moves in small steps, each firing only a few timers, a whole leaf of the wheel is taken ahead of time and
// sorted. A step then costs next to nothing, and the records' cache misses overlap as they do in a large step.
// A few timers are all kept sorted in that way, so that a small table needs none of the wheel's memory.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>

#include <seriate/detail/sort/event_sorter.hpp>
#include <seriate/detail/timers/timer.hpp>
#include <seriate/detail/timers/wheel.hpp>

namespace seriate::detail {

/// What became of a record that was due.
enum class fate { freed, later, still_due };

/// What `deadlines` asks about the records. `deadline` and `prefetch` may be asked of a free one.
///
/// Records whose delivery is dear also have these, which change no result:
///
///     prefetch_contents(id)          Prefetches what delivering it touches.
///     is_cold()                      Whether that is unlikely to be in the cache.
///     shape(id)                      A small number. Delivering records of one shape takes the same branches.
///     expect_after(id, following)    It is about to be delivered, and `following()` will likely be next.
template <class Records>
concept timed_records = requires(const Records& records, const timer& armed, record_id id) {
  { records.size() } -> std::same_as<std::size_t>;
  { records.is_current(armed) } -> std::same_as<bool>;
  { records.deadline(id) } -> std::same_as<ticks>;
  records.prefetch(id);
};

template <timed_records Records, class Allocator>
class deadlines {
 public:
  deadlines(const Allocator& allocator, Records records)
      : records_(records),
        wheel_(allocator, {}),
        fired_(allocator),
        upcoming_(allocator),
        scratch_(allocator),
        kinds_(allocator),
        sorter_({}, allocator) {}

  /// About how many timers it holds, stale ones too.
  std::size_t size() const noexcept { return wheel_.size(); }

  /// No deadline is before this.
  ticks earliest() const noexcept { return fired_.empty() ? lesser(wheel_.earliest(), first_upcoming_) : 0; }

  SERIATE_INLINE void insert(timer fresh) {
    if (wheel_.size() == 0 && has_room_among_few()) [[unlikely]] {
      return add_to_few(fresh);
    }
    wheel_.insert(fresh.deadline, [&](timer* place) { *place = fresh; });
  }

  /// Adds a timer that may have made another stale, and is likely near the last. It finds room, and only then asks
  /// `make` for the timer. So either all is done, or `make` threw or never ran.
  SERIATE_INLINE void arm(ticks deadline, auto&& make) {
    if (wheel_.size() == 0 && has_room_among_few()) [[unlikely]] {
      return add_to_few(make());
    }
    tidy(1);
    wheel_.insert_nearby(deadline, [&](timer* place) SERIATE_INLINE_LAMBDA { *place = make(); });
  }

  /// After many records have gone.
  void shrink(std::size_t& effort) { tidy(effort); }

  /// Sweeps out stale timers while they outnumber the others, looking at about `most` timers, and at least a few dozen.
  /// `arm` and `fire` do so themselves. Call it after freeing records in any other way: 1 is enough for each record.
  /// It may allocate, and loses no timer if that throws.
  SERIATE_INLINE void tidy(std::size_t most) {
    wheel_.sweep_down_to(2 * records_.size() + batch, most,
                         [&](const timer& armed) { return !records_.is_current(armed); });
  }

  /// Calls `on_due(id)`, which returns a `fate`, for the records whose deadline is before `until`. Each timer that is
  /// renewed, dropped or filed again costs one of `effort`. Returns true if it stopped early: at a record that is still
  /// due, or for lack of effort.
  SERIATE_INLINE bool fire(ticks until, std::size_t& effort, auto&& on_due) {
    while (earliest() < until || !fired_.empty()) {
      if (effort == 0) return true;
      are_due_ = false;
      if (fired_.empty()) fetch(until, effort);
      if (!handle_fired(until, effort, on_due)) return true;
    }
    tidy(effort);
    return false;
  }

 private:
  /// So many timers' records fit the first-level cache.
  static constexpr std::size_t batch = 192;
  static constexpr std::size_t few_records = 2048;
  /// How many timers ahead the contents of records are prefetched.
  static constexpr std::ptrdiff_t lead = 16;
  static constexpr bool delivery_is_dear = requires(const Records& records) { records.prefetch_contents(0); };

  /// A step that fires fewer timers than this is small. Then a leaf of up to `most_ahead` is taken ahead of time.
  static constexpr std::size_t small_step = delivery_is_dear ? 16 : 3;
  static constexpr std::size_t most_ahead = 1024;
  static constexpr std::size_t most_without_wheel = 64;
  static constexpr std::size_t worth_grouping = 32;
  static constexpr unsigned shapes = 10;  // Any others count as the last.

  enum class kind : std::uint8_t {};

  /// While the wheel is empty. Makes room for one more upcoming timer, or moves them all to the wheel.
  SERIATE_NOINLINE bool has_room_among_few() {
    if (upcoming_.size() < most_without_wheel) return upcoming_.make_room(1), true;
    for (; !upcoming_.empty(); upcoming_.forget_back(1)) {
      const timer last = upcoming_.end()[-1];
      wheel_.insert(last.deadline, [&](timer* place) { *place = last; });
    }
    first_upcoming_ = last_tick;
    return false;
  }

  SERIATE_NOINLINE void add_to_few(timer fresh) noexcept {
    timer* place = upcoming_.end();
    for (; place != upcoming_.begin() && fresh.deadline < place[-1].deadline; --place) *place = place[-1];
    *place = fresh;
    upcoming_.extend(1);
    first_upcoming_ = upcoming_.begin()->deadline;
  }

  SERIATE_INLINE timer renewed(const timer& old) const { return {records_.deadline(old.id), old.id, old.generation}; }

  /// Prefetches what delivering the record of the timer `lead` places after `next` will touch, if there is one.
  SERIATE_INLINE void prefetch_ahead([[maybe_unused]] const timer* next,
                                     [[maybe_unused]] const timer* end) const noexcept {
    if constexpr (delivery_is_dear) {
      if (end - next > lead) records_.prefetch_contents(next[lead].id);
    }
  }

  /// Does that for the timers that are too near the front for `prefetch_ahead`.
  SERIATE_INLINE void prefetch_first([[maybe_unused]] std::span<const timer> timers) const noexcept {
    if constexpr (delivery_is_dear) {
      for (const timer& each : timers.first(lesser<std::size_t>(lead, timers.size())))
        records_.prefetch_contents(each.id);
    }
  }

  /// The timer that is handled after a fired one or, if that is not known, the same.
  SERIATE_INLINE const timer& following(const timer* fired) const noexcept {
    if (fired + 1 != fired_.end()) return fired[1];
    return upcoming_.empty() ? *fired : *upcoming_.begin();
  }

  /// Works through the fired timers while there is effort. Returns false if it stopped at a record that is still due.
  SERIATE_INLINE bool handle_fired(ticks until, std::size_t& effort, auto& on_due) {
    // Whatever throws below, the timer in hand and those after it stay fired.
    const timer* next = fired_.begin();
    const scope_exit pop([&] { fired_.pop_front(static_cast<std::size_t>(next - fired_.begin())); });
    for (const timer* const end = fired_.end(); next != end; ++next) {
      prefetch_ahead(next, end);
      const bool is_current = records_.is_current(*next);
      if (is_current && (are_due_ || records_.deadline(next->id) < until)) {
        if constexpr (delivery_is_dear) {
          records_.expect_after(next->id, [&]() SERIATE_INLINE_LAMBDA { return following(next).id; });
        }
        const fate result = on_due(next->id);
        if (result == fate::still_due) return false;
        if (result == fate::freed) continue;
      }
      are_due_ = false;  // A record can have two timers that are current.
      if (is_current) insert(renewed(*next));
      detail::spend(effort, 1);
      if (effort != 0) continue;
      ++next;
      break;
    }
    return true;
  }

  /// Fires some of the timers before `until`.
  SERIATE_INLINE void fetch(ticks until, std::size_t& effort) {
    if (first_upcoming_ < until) {
      fetch_upcoming(until);
    } else {
      fetch_from_wheel(until, effort);
    }
    pace_ += fired_.size() - pace_ / 8;
  }

  SERIATE_INLINE void fetch_upcoming(ticks until) {
    timer* out = fired_.make_room(upcoming_.size());
    const timer* next = upcoming_.begin();
    for (; next != upcoming_.end() && next->deadline < until; ++next) {
      prefetch_ahead(next, upcoming_.end());
      *out++ = *next;
    }
    first_upcoming_ = next == upcoming_.end() ? last_tick : next->deadline;
    fired_.extend(static_cast<std::size_t>(out - fired_.end()));
    upcoming_.pop_front(fired_.size());
  }

  SERIATE_NOINLINE void fetch_from_wheel(ticks until, std::size_t& effort) {
    const bool looks_ahead = pace_ < 8 * small_step && upcoming_.empty();
    // A leaf with a large share of all timers has a range that new ones would often fall into.
    const look_ahead ahead{looks_ahead ? lesser(most_ahead, wheel_.size() / 8) : 0};
    wheel_.take_before(until, fired_, looks_ahead ? most_ahead : batch, effort, ahead);
    if (records_.size() > few_records) {
      for (const timer& each : fired_) records_.prefetch(each.id);
    }
    if (looks_ahead) set_aside_upcoming(until);
    if constexpr (delivery_is_dear) {
      if (records_.is_cold() || fired_.size() >= worth_grouping) detail::spend(effort, renew_all_but_the_due(until));
    }
  }

  /// Moves the fired timers that will be due soon to `upcoming_`, renewed. The others are due, stale, or far off.
  void set_aside_upcoming(ticks until) {
    ticks horizon = 0;
    for (const timer& each : fired_) horizon = greater(horizon, each.deadline);
    if (horizon < until) return;
    const auto is_soon = [=](const Records& /*records*/, record_id /*id*/, ticks deadline)
                             SERIATE_INLINE_LAMBDA { return deadline - until <= horizon - until; };
    const std::span<timer> soon = group<2>(is_soon);
    if (soon.empty()) return;
    sorter_.sort(soon, upcoming_.make_room(soon.size()));
    upcoming_.extend(soon.size());
    fired_.forget_back(soon.size());
    first_upcoming_ = upcoming_.begin()->deadline;
    prefetch_first(upcoming_.items());
  }

  /// Leaves only due timers fired, those of one shape together, and returns how many others it renewed or dropped.
  /// That makes the branches of delivery predictable, and spares it prefetching contents that it would not deliver.
  std::size_t renew_all_but_the_due(ticks until) {
    const auto kind_of = [until](const Records& records, record_id id, ticks deadline) SERIATE_INLINE_LAMBDA {
      return detail::choose(deadline < until, lesser(records.shape(id), shapes - 1), shapes);
    };
    const std::size_t later = group<shapes + 1>(kind_of).size();
    const std::size_t due = fired_.size() - later;
    prefetch_first(fired_.items().first(due));
    for (; fired_.size() != due; fired_.forget_back(1)) {
      if (records_.is_current(fired_.end()[-1])) insert(fired_.end()[-1]);
    }
    are_due_ = true;
    return later;
  }

  /// Gives the fired timers their records' deadlines, sorts them by `kind_of`, and returns those of the last kind. It
  /// has no branch that depends on a record.
  template <unsigned Kinds>
  SERIATE_NOINLINE std::span<timer> group(auto kind_of) {
    const std::span<timer> all = fired_.items();
    timer* const grouped = scratch_.make_room(all.size());
    kind* const kinds = kinds_.make_room(all.size());
    const Records records = records_;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const record_id id = all[i].id;
      const ticks deadline = records.deadline(id);
      kinds[i] = static_cast<kind>(kind_of(records, id, deadline));
      all[i].deadline = deadline;
    }
    // A pass of its own, so that no store's address waits for a record.
    std::array<std::size_t, Kinds> places{};
    for (const kind each : std::span(kinds, all.size())) ++places[static_cast<unsigned>(each)];
    const std::size_t of_last_kind = places.back();
    std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
    for (std::size_t i = 0; i < all.size(); ++i) grouped[places[static_cast<unsigned>(kinds[i])]++] = all[i];
    scratch_.extend(all.size());
    fired_.swap(scratch_);
    scratch_.forget_all();
    return fired_.items().last(of_last_kind);
  }

  Records records_;
  wheel<timer, timer_order, taking::in_any_order, Allocator> wheel_;
  fifo<timer, Allocator> fired_;
  bool are_due_ = false;             // The fired timers have just been compared with their records.
  fifo<timer, Allocator> upcoming_;  // Sorted.
  ticks first_upcoming_ = last_tick;
  std::size_t pace_ = 0;  // Eight times the number of timers that a step fires, as a moving average.
  fifo<timer, Allocator> scratch_;
  fifo<kind, Allocator> kinds_;
  event_sorter<timer, timer_order, Allocator> sorter_;
};

}  // namespace seriate::detail
