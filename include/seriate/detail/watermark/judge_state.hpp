// Between a judge, which counts in ticks, and the public options and progress, which have real types.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <type_traits>

#include <seriate/detail/watermark/evidence.hpp>
#include <seriate/detail/watermark/line.hpp>
#include <seriate/detail/watermark/source_set.hpp>
#include <seriate/types/time.hpp>
#include <seriate/types/watermark_progress.hpp>

namespace seriate::detail {

/// Throws `std::invalid_argument` for a negative span, or a `time_unit` of zero.
template <time_type Time>
judge_rules rules_of(const auto& options, processing_span time_unit) {
  detail::require(!is_negative(options.max_delay), "seriate: max_delay is negative");
  detail::require(!options.max_jump || !is_negative(*options.max_jump), "seriate: max_jump is negative");
  const std::optional<processing_span> idle_after = options.idle_after;
  detail::require(!idle_after || !is_negative(*idle_after), "seriate: idle_after is negative");
  detail::require(time_unit > processing_span::zero(), "seriate: time_unit is not positive");
  judge_rules rules{.delay = detail::span_ticks<Time>(options.max_delay),
                    .idle_after = span_ticks<processing_time>(idle_after.value_or(std::chrono::seconds(10))),
                    .shortest_idle_after = span_ticks<processing_time>(idle_after.value_or(std::chrono::seconds(5)))};
  rules.grain = rules.delay / 2;
  rules.tolerance = rules.delay;
  if (options.trusts_clocks || options.max_jump == span_of<Time>(last_tick)) {
    rules.max_jump = last_tick;
  } else if (options.max_jump) {
    rules.max_jump = detail::span_ticks<Time>(*options.max_jump);
  }
  if constexpr (integer<Time>) {
    rules.unit = static_cast<double>(time_unit.count());
  } else {
    rules.unit = std::chrono::duration<double, processing_span::period>(span_t<Time>(1)).count();
  }
  if constexpr (requires { requires std::is_same_v<typename Time::clock, std::chrono::system_clock>; }) {
    const ticks year = in_event_time(span_ticks<processing_time>(std::chrono::years(1)), rules.unit);
    rules.unset = add_ticks(detail::to_ticks(Time{}), year);
  }
  return rules;
}

/// The only source, which is added when first used.
source_id lone_source(auto& judge) {
  if (judge.sources().size() == 0) judge.add_source();
  detail::require(judge.sources().size() == 1, "seriate: there are several sources, so name one");
  return 0;
}

/// A time, or the highest that there is.
template <time_type Time>
Time time_of(ticks time) noexcept {
  return detail::later_by(time_traits<Time>::lowest(), time);
}

template <time_type Time, class Judge>
watermark_progress<Time> progress_of(const Judge& judge) {
  const source_set& sources = judge.sources();
  const ticks reached = judge.value() == 0 ? judge.newest() : add_ticks(judge.value(), judge.rules().delay);
  watermark_progress<Time> state{.value = time_of<Time>(judge.value()), .newest = time_of<Time>(judge.newest())};
  if (const auto lasted = judge.silence()) state.silence = {state.newest, span_of<processing_time>(*lasted)};
  for (source_id source = 0; source < sources.size(); ++source) {
    const line& own = judge.line_of(source);
    auto& saved =
        state.sources.emplace_back(source_progress<Time>{sources.status(source), time_of<Time>(own.newest())});
    for (const vote& each : own.recent().votes()) {
      if (!own.exists() || each.time > own.newest()) saved.doubted.push_back(time_of<Time>(each.time));
    }
    if (const auto quiet = sources.quiet_for(source)) saved.quiet_for = span_of<processing_time>(*quiet);
    if (own.exists()) state.reached = time_of<Time>(reached);
  }
  if (judge.value() != 0) state.reached = time_of<Time>(reached);
  evidence_writer out(state.evidence);
  out(Judge::evidence_tag);
  Judge::fields(judge, out);
  return state;
}

inline ticks restored_span(processing_span span) {
  detail::require(!is_negative(span), "seriate: a restored span is negative");
  return span_ticks<processing_time>(span);
}

template <time_type Time>
void restore_source(auto& judge, const source_progress<Time>& saved) {
  detail::require(saved.status >= source_status::reading && saved.status <= source_status::finished,
                  "seriate: a restored source has an unknown status");
  detail::require(saved.doubted.size() <= ballot::capacity, "seriate: a restored source doubts too many times");
  detail::require(!saved.quiet_for || saved.status == source_status::caught_up,
                  "seriate: a restored source is quiet without being caught up");
  const source_id source = judge.sources().size();
  judge.append_source();
  judge.sources().set_status(source, saved.status);
  if (saved.quiet_for) judge.sources().set_quiet_for(source, restored_span(*saved.quiet_for));
}

/// Fills a new judge. Throws `std::invalid_argument` for a state that is impossible.
template <time_type Time, class Judge>
void restore_judge(Judge& judge, const watermark_progress<Time>& state) {
  detail::require(state.value <= state.reached.value_or(time_traits<Time>::lowest()),
                  "seriate: the restored times are out of order");
  for (const source_progress<Time>& saved : state.sources) detail::restore_source(judge, saved);
  if (state.silence) judge.resume_silence(restored_span(state.silence->lasted));
  if (!state.evidence.empty() && state.evidence.front() == Judge::evidence_tag) {
    evidence_reader in(std::span(state.evidence).subspan(1));
    Judge::fields(judge, in);
    evidence_reader::check(in.at_end());
  } else {
    for (source_id source = 0; source < state.sources.size(); ++source) {
      const source_progress<Time>& saved = state.sources[source];
      if (saved.newest != time_traits<Time>::lowest()) judge.resume(source, detail::to_ticks(saved.newest));
      for (const Time time : saved.doubted) judge.resume_doubt(source, detail::to_ticks(time));
    }
  }
  judge.restored(detail::to_ticks(state.value), detail::to_ticks(state.newest));
}

}  // namespace seriate::detail
