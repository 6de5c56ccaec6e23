// How far event time has come, judged from the times of the events that arrive.
//
//   sources     their newest believed times      (each doubts its own jumps: detail/source_clock.hpp)
//      p0  ----------------------------o
//      p1  ------------------o                   the slowest source that is not idle or finished ...
//      p2  -------o  idle    |
//                 value <----+ reached           ... less max_delay
//
// `reached` only moves forward. While every source is idle it starts from the newest of them and follows processing
// time.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include <seriate/detail/support/config.hpp>
#include <seriate/detail/watermark/source_clock.hpp>
#include <seriate/detail/watermark/source_set.hpp>
#include <seriate/source_status.hpp>
#include <seriate/time.hpp>
#include <seriate/watermark_progress.hpp>

namespace seriate {

template <time_type Time>
struct watermark_options {
  /// How far behind the newest believed time an event may be and still be on time.
  span_t<Time> max_delay{};

  /// A time further ahead than this is doubted until 16 events in a row agree, or its source falls idle. By default it
  /// is 10 x `max_delay`: at least a minute for chrono times, and off for integers with no delay. The greatest span
  /// turns it off.
  std::optional<span_t<Time>> max_jump{};

  /// How long a source must stay caught up to become idle.
  processing_span idle_after = std::chrono::seconds(10);

  /// How long 1 lasts, where `Time` is an integer. Only silence needs it. The default errs on the slow side.
  processing_span time_unit = std::chrono::seconds(1);
};

/// A time that no event can truly be later than, such as the broker's or the machine's, with some tolerance.
template <time_type Time>
struct ceiling {
  Time time;
};

template <time_type Time>
ceiling(Time) -> ceiling<Time>;

enum class observe_result {
  believed,
  unconfirmed,  ///< There is no believed time to compare it with yet. This is no fault of the event's.
  jumped,       ///< It is more than `max_jump` ahead, and nothing has confirmed that yet.
  over_ceiling  ///< It will never be believed.
};

/// Promises that no more events before `value()` will come. A call that throws changes nothing. Those that name a
/// source cost O(log sources), and throw `std::invalid_argument` if it was not added or has finished. Those that name
/// none are for a watermark with one source, which they add when first used.
template <time_type Time>
class watermark {
  using ticks = detail::ticks;

 public:
  using time_type = Time;
  using options_type = watermark_options<Time>;
  using progress_type = watermark_progress<Time>;

  watermark() : watermark(options_type{}) {}

  /// Throws `std::invalid_argument` for a negative span, or a `time_unit` of zero.
  explicit watermark(const options_type& options)
      : options_(checked(options)),
        delay_(detail::span_ticks<Time>(options.max_delay)),
        max_jump_(max_jump_of(options)),
        sources_(detail::span_ticks<processing_time>(options.idle_after)) {}

  /// The lowest time until an event is believed. It never decreases.
  Time value() const noexcept { return detail::earlier_by(detail::from_ticks<Time>(reached_), delay_); }

  const options_type& options() const noexcept { return options_; }

  /// Add every source that is known before observing any, or the first one read makes the others' events late.
  source_id add_source() {
    const source_id source = sources_.add();
    update();
    return source;
  }

  /// Takes note of an event's time. The source is then no longer caught up. A source's first time is a jump like any
  /// other, so a stray first event does no harm.
  observe_result observe(source_id source, Time time) {
    require_open(source);
    sources_.set_status(source, source_status::reading);
    const bool believed = sources_.change_clock(source, [&](detail::source_clock& clock) {
      clock.reach(reached_);
      return clock.observe(detail::to_ticks(time), max_jump_, (std::max)(max_jump_, delay_));
    });
    const ticks source_newest = sources_.clock(source).newest();
    const bool has_time = believed || source_newest != 0;
    if (has_time) note_belief(source_newest);
    update();
    if (believed) return observe_result::believed;
    return has_time ? observe_result::jumped : observe_result::unconfirmed;
  }

  /// As above, but a time over `limit` is never believed, however many events agree and whatever silence follows.
  template <std::convertible_to<Time> Limit>
  observe_result observe(source_id source, Time time, ceiling<Limit> limit) {
    if (time <= static_cast<Time>(limit.time)) return observe(source, time);
    fell_behind(source);
    return observe_result::over_ceiling;
  }

  /// O(1): a comparison and a store, unless the time jumps.
  observe_result observe(Time time) {
    const ticks next = (std::max)(reached_, detail::to_ticks(time));
    if (next - reached_ >= shortcut_) [[unlikely]] {
      return observe_slowly(time);
    }
    reached_ = next;
    return observe_result::believed;
  }

  template <std::convertible_to<Time> Limit>
  observe_result observe(Time time, ceiling<Limit> limit) {
    return time <= static_cast<Time>(limit.time) ? observe(time) : observe(lone_source(), time, limit);
  }

  /// Says that all the source has was read, and that it is connected. The next `tick` starts its idle time; saying it
  /// again changes nothing.
  void caught_up(source_id source) {
    require_open(source);
    if (sources_.status(source) == source_status::reading) set_status(source, source_status::caught_up);
  }
  void caught_up() { caught_up(lone_source()); }

  /// Says that the source may have events that were not read: it is disconnected or paused, or the program restarted.
  void fell_behind(source_id source) {
    require_open(source);
    set_status(source, source_status::reading);
  }
  void fell_behind() { fell_behind(lone_source()); }

  /// Says that the source has ended. The value stays finite even if it was the last, because another may be added:
  /// at the end of all input, flush the buffer.
  void finish(source_id source) {
    require_open(source);
    set_status(source, source_status::finished);
  }

  /// Throws `std::invalid_argument` if the source was never added.
  source_status status(source_id source) const {
    detail::require(source < sources_.size(), "seriate::watermark: add a source before using it");
    return sources_.status(source);
  }

  /// Finds the sources that have become idle and, while all are, moves the value on with `now`. Read what the sources
  /// have before calling it. O(log sources) for each source that changes. An earlier `now` counts as the last one.
  void tick(processing_time now) noexcept {
    const ticks elapsed = elapsed_until(now);
    if (silence_) silence_->lasted = detail::add_ticks(silence_->lasted, elapsed);
    sources_.pass(elapsed);
    while (const auto expiry = sources_.next_expiry()) {
      fall_idle(expiry->source);
      // Counting from the expiry keeps the value independent of how often the caller ticks.
      if (silence_) silence_->lasted = expiry->overdue;
    }
    update();
  }

  /// A watermark with the same options and no state.
  watermark empty_clone() const { return watermark(options_); }

  /// Trades state with a watermark that has the same options.
  void swap_state(watermark& other) noexcept { std::swap(*this, other); }

  /// The whole logical state. O(sources).
  progress_type progress() const {
    progress_type state{.value = value(), .newest = time_of((std::max)(newest_, reached_))};
    if (has_time_) state.reached = time_of(reached_);
    if (silence_) state.silence = {.from = time_of(silence_->from), .lasted = span_of(silence_->lasted)};
    state.sources.reserve(sources_.size());
    for (source_id source = 0; source < sources_.size(); ++source) state.sources.push_back(progress_of(source));
    return state;
  }

  /// Replaces the state, and throws `std::invalid_argument` for one that is impossible. The next `tick` adds no time,
  /// so it may come from another clock. Under a longer `max_delay` the value waits where it was.
  void restore(const progress_type& state) {
    watermark restored = empty_clone();
    for (const auto& source : state.sources) restored.restore_source(source);
    restored.restore_times(state);
    swap_state(restored);
  }

 private:
  struct silence {
    ticks from;    // event time
    ticks lasted;  // processing time
  };

  static options_type checked(const options_type& options) {
    detail::require(!detail::is_negative(options.max_delay), "seriate::watermark: max_delay is negative");
    detail::require(!options.max_jump || !detail::is_negative(*options.max_jump),
                    "seriate::watermark: max_jump is negative");
    detail::require(!detail::is_negative(options.idle_after), "seriate::watermark: idle_after is negative");
    detail::require(options.time_unit > processing_span::zero(), "seriate::watermark: time_unit is not positive");
    return options;
  }

  static ticks max_jump_of(const options_type& options) noexcept {
    if (options.max_jump) {
      const bool greatest = Time(*options.max_jump) == time_traits<Time>::highest();
      return greatest ? detail::last_tick : detail::span_ticks<Time>(*options.max_jump);
    }
    constexpr ticks factor = 10;
    const ticks delay = detail::span_ticks<Time>(options.max_delay);
    const ticks jump = delay > detail::last_tick / factor ? detail::last_tick : delay * factor;
    if constexpr (detail::integer<Time>) {
      return delay == 0 ? detail::last_tick : jump;
    } else {
      using unit = std::chrono::duration<ticks, typename Time::period>;
      return (std::max)(jump, std::chrono::ceil<unit>(std::chrono::minutes(1)).count());
    }
  }

  static Time time_of(ticks time) noexcept { return detail::from_ticks<Time>(time); }

  static processing_span span_of(ticks length) noexcept {
    return detail::later_by(processing_time{}, length).time_since_epoch();
  }

  static ticks checked_ticks(processing_span span) {
    detail::require(!detail::is_negative(span), "seriate::watermark: a restored span is negative");
    return detail::span_ticks<processing_time>(span);
  }

  void require_open(source_id source) const {
    detail::require(status(source) != source_status::finished, "seriate::watermark: the source has finished");
  }

  source_id lone_source() {
    if (sources_.size() == 0) add_source();
    detail::require(sources_.size() == 1, "seriate::watermark: there are several sources, so name one");
    return 0;
  }

  /// The general way. If it leaves nothing pending, the lone source's newest time is `reached_`, and the events that
  /// follow need touch nothing else.
  SERIATE_NOINLINE observe_result observe_slowly(Time time) {
    const observe_result result = observe(lone_source(), time);
    if (sources_.clock(0).doubted().empty()) shortcut_ = detail::add_ticks(max_jump_, 1);
    return result;
  }

  void set_status(source_id source, source_status status) noexcept {
    sources_.set_status(source, status);
    update();
  }

  void fall_idle(source_id source) noexcept {
    if (sources_.change_clock(source, [&](detail::source_clock& clock) { return clock.fall_silent(max_jump_); })) {
      note_belief(sources_.clock(source).newest());
    }
    set_status(source, source_status::idle);
  }

  void note_belief(ticks time) noexcept {
    has_time_ = true;
    newest_ = (std::max)(newest_, time);
  }

  /// Moves `reached_` to where the sources now put it. Every change but the shortcut ends here.
  void update() noexcept {
    shortcut_ = 0;
    reached_ = (std::max)(reached_, sources_.any_holding() ? sources_.slowest() : newest_);
    if (!has_time_ || !sources_.all_idle()) {
      silence_.reset();
      return;
    }
    if (!silence_) silence_ = silence{.from = reached_, .lasted = 0};
    const Time drifted = detail::later_by(time_of(silence_->from), in_event_time(span_of(silence_->lasted)));
    reached_ = (std::max)(reached_, detail::to_ticks(drifted));
  }

  /// Whole units of `Time` in `span`.
  ticks in_event_time(processing_span span) const noexcept {
    if constexpr (detail::integer<Time>) {
      return static_cast<ticks>(span / options_.time_unit);
    } else {
      // An integer conversion could overflow for a fine or odd unit. A double is exact for 104 days of nanoseconds.
      const double units = std::chrono::duration<double, typename Time::period>(span).count();
      return units < static_cast<double>(detail::last_tick) ? static_cast<ticks>(units) : detail::last_tick;
    }
  }

  ticks elapsed_until(processing_time now) noexcept {
    const processing_time before = last_tick_.value_or(now);
    last_tick_ = (std::max)(before, now);
    return detail::to_ticks(*last_tick_) - detail::to_ticks(before);
  }

  source_progress<Time> progress_of(source_id source) const {
    const detail::source_clock& clock = sources_.clock(source);
    source_progress<Time> state{.status = sources_.status(source),
                                .newest = time_of((std::max)(clock.newest(), reached_))};
    for (const ticks time : clock.doubted()) state.doubted.push_back(time_of(time));
    if (const auto quiet = sources_.quiet_for(source)) state.quiet_for = span_of(*quiet);
    return state;
  }

  void restore_source(const source_progress<Time>& state) {
    detail::require(state.status >= source_status::reading && state.status <= source_status::finished,
                    "seriate::watermark: a restored source has an unknown status");
    detail::require(state.doubted.size() < detail::source_clock::quorum,
                    "seriate::watermark: a restored source doubts too many times");
    detail::require(!state.quiet_for || state.status == source_status::caught_up,
                    "seriate::watermark: a restored source is quiet without being caught up");
    std::vector<ticks> doubted(state.doubted.size());
    std::ranges::transform(state.doubted, doubted.begin(), detail::to_ticks<Time>);
    const source_id source = sources_.append({detail::to_ticks(state.newest), doubted});
    sources_.set_status(source, state.status);
    if (state.quiet_for) sources_.set_quiet_for(source, checked_ticks(*state.quiet_for));
  }

  void restore_times(const progress_type& state) {
    const Time reached = state.reached.value_or(time_traits<Time>::lowest());
    detail::require(state.value <= reached && reached <= state.newest,
                    "seriate::watermark: the restored times are out of order");
    has_time_ = state.reached.has_value();
    reached_ = detail::to_ticks(reached);
    newest_ = detail::to_ticks(state.newest);
    if (value() < state.value) reached_ = detail::to_ticks(detail::later_by(state.value, delay_));
    if (state.silence) {
      silence_ = silence{.from = detail::to_ticks(state.silence->from), .lasted = checked_ticks(state.silence->lasted)};
    }
  }

  options_type options_;
  ticks delay_;
  ticks max_jump_;
  ticks reached_ = 0;
  ticks shortcut_ = 0;  // a lone source's time is believed at once if it is less than this far ahead; 0 shuts that way
  ticks newest_ = 0;    // of any source; the shortcut leaves it and the source's clock behind `reached_`
  bool has_time_ = false;
  std::optional<silence> silence_;
  std::optional<processing_time> last_tick_;
  detail::source_set sources_;
};

}  // namespace seriate
