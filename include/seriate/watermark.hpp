// How far event time has come, judged from the times of the events that arrive. It follows the rule of a `stream`
// without keys. See docs/stream.md.
#pragma once

#include <chrono>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include <seriate/detail/time/order_judge.hpp>
#include <seriate/detail/time/progress.hpp>
#include <seriate/types/stream.hpp>
#include <seriate/types/time.hpp>

namespace seriate {

template <time_type Time>
struct watermark_options {
  /// How far behind the newest believed time an event may be and still be on time.
  span_t<Time> max_delay{};

  /// A time further ahead of the newest is doubted. By default that follows from `max_delay` and the stream's pace.
  /// Integers with no delay are taken for counters, and never doubted.
  std::optional<span_t<Time>> max_jump{};

  /// How long a source must stay caught up to become idle.
  processing_span idle_after = std::chrono::seconds(10);

  /// How long 1 lasts, where `Time` is an integer. Only `tick` needs it. The default errs on the slow side.
  processing_span time_unit = std::chrono::seconds(1);

  /// In silence the value runs on with processing time. That ends sessions, and makes a backlog late.
  bool follows_clock = false;

  /// Every time is believed at once.
  bool trusts_clocks = false;
};

enum class observe_result {
  believed,
  unconfirmed,  ///< There is no believed time to compare it with yet. This is no fault of the event's.
  jumped,       ///< It is too far ahead, and nothing has confirmed that yet.
  over_ceiling  ///< It will never be believed.
};

/// Promises that no more events before `value()` will come. A call that throws changes nothing. Those that name a
/// source cost O(log sources), and throw `std::invalid_argument` if it was not added or has finished. Those that name
/// none are for a watermark with one source, which they add when first used.
template <class Stamp>
class watermark {
  static_assert(
      seriate::time_type<Stamp>,
      "seriate: a watermark's time must be an integer, or a std::chrono time_point or duration that counts in "
      "integers; for floating-point seconds, observe seriate::from_seconds(t) in a "
      "watermark<std::chrono::nanoseconds>");

 public:
  using time_type = std::conditional_t<seriate::time_type<Stamp>, Stamp, long long>;
  using options_type = watermark_options<time_type>;
  using progress_type = watermark_progress<time_type>;

  watermark() : watermark(options_type{}) {}

  /// Throws `std::invalid_argument` for a negative span, or a `time_unit` of zero.
  explicit watermark(const options_type& options) : judge_(rules_for(options)), options_(options) {}

  /// Says that a span among the options does not suit the time. Where all do, the constructor above is preferred.
  template <bool Suits = false>
  explicit watermark(const watermark_options<detail::misfit>& /*options*/) : watermark() {
    detail::check_units<Suits>();
  }

  /// The lowest time until an event is believed. It never decreases.
  time_type value() const noexcept { return detail::time_of<time_type>(judge_.watermark()); }

  const options_type& options() const noexcept { return options_; }

  /// Add every source that is known before observing any, or the first one read makes the others' events late.
  source_id add_source() { return judge_.add_source(); }

  /// Takes note of an event's time. The source is then no longer caught up. A source's first time is a jump like any
  /// other, so a stray first event does no harm.
  observe_result observe(source_id source, time_type time) {
    if (judge_.observe(judge_.open(source), detail::to_ticks(time))) return observe_result::believed;
    return judge_[source].line != 0 ? observe_result::jumped : observe_result::unconfirmed;
  }

  /// As above, but a time over `limit` is never believed.
  template <std::convertible_to<time_type> Limit>
  observe_result observe(source_id source, time_type time, ceiling<Limit> limit) {
    if (time <= static_cast<time_type>(limit.time)) return observe(source, time);
    judge_.ignore(judge_.open(source));
    return observe_result::over_ceiling;
  }

  /// O(1), and in a dense stream a few comparisons.
  observe_result observe(time_type time) { return observe(judge_.lone_source(), time); }

  template <std::convertible_to<time_type> Limit>
  observe_result observe(time_type time, ceiling<Limit> limit) {
    return observe(judge_.lone_source(), time, limit);
  }

  /// Says that the source will bring nothing before `time`. That is believed at once, and `max_delay` is not taken off.
  void reached(source_id source, time_type time) { judge_.reached(judge_.open(source), detail::to_ticks(time)); }
  void reached(time_type time) { reached(judge_.lone_source(), time); }

  /// Says that all the source has was read, and that it is connected. The next `tick` starts its idle time; saying it
  /// again changes nothing.
  void caught_up(source_id source) { judge_.caught_up(judge_.open(source)); }
  void caught_up() { caught_up(judge_.lone_source()); }

  /// Says that the source may have events that were not read: it is disconnected or paused, or the program restarted.
  void fell_behind(source_id source) { judge_.fell_behind(judge_.open(source)); }
  void fell_behind() { fell_behind(judge_.lone_source()); }

  /// Says that the source has ended. The value stays finite even if it was the last, because another may be added:
  /// at the end of all input, flush the buffer.
  void finish(source_id source) { judge_.finish(judge_.open(source)); }

  /// Throws `std::invalid_argument` if the source was never added.
  source_status status(source_id source) const { return judge_.status(source); }

  /// Finds the sources that have become idle, believes the times that are not ahead of the present, and moves the value
  /// past those that have waited for the delay and `idle_after`. Read what the sources have before calling it. O(log
  /// sources) for each source that changes. An earlier `now` counts as the last one.
  void tick(processing_time now) { judge_.tick(now); }

  /// A watermark with the same options and no state.
  watermark empty_clone() const { return watermark(options_); }

  /// Trades state with a watermark that has the same options.
  void swap_state(watermark& other) noexcept { std::swap(judge_, other.judge_); }

  /// The whole logical state. O(sources).
  progress_type progress() const { return detail::progress_of<time_type>(judge_); }

  /// Replaces the state, and throws `std::invalid_argument` for one that is impossible. The next `tick` adds no time,
  /// so it may come from another clock. Under a longer `max_delay` the value waits where it was.
  void restore(const progress_type& state) { judge_ = detail::restored<detail::order_judge>(judge_.rules(), state); }

 private:
  static detail::time_rules rules_for(const options_type& options) {
    detail::time_rules rules = detail::rules_of<time_type>(options, options.time_unit);
    if (detail::integer<time_type> && rules.delay == 0 && !rules.max_jump) rules.max_jump = detail::last_tick;
    rules.follows_clock = options.follows_clock;
    return rules;
  }

  detail::order_judge judge_;
  options_type options_;
};

}  // namespace seriate
