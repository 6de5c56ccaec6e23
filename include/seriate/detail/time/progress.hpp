// Between a judge and a `watermark_progress`. Beside its public fields, that has the judge's whole state as *evidence*:
// a list of words that starts with the judge's tag. Evidence with another tag is dropped.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include <seriate/detail/time/rules.hpp>
#include <seriate/types/stream.hpp>

namespace seriate::detail {

/// A struct of 64-bit words and pairs of 32-bit ones, which can be copied as it lies.
template <class T>
concept plain_words = std::has_unique_object_representations_v<T> && sizeof(T) % sizeof(std::uint64_t) == 0;

/// Writes evidence or reads it, so that a judge lists its fields once.
template <bool Reads>
struct evidence {
  static constexpr bool reads = Reads;
  std::conditional_t<Reads, std::span<const std::uint64_t>, std::vector<std::uint64_t>&> words;

  static void check(bool holds) { detail::require(holds, "seriate: the restored evidence is damaged"); }
  void operator()(auto&... fields) { (transfer(fields), ...); }

 private:
  template <class T>
  void transfer(T& field) {
    if constexpr (plain_words<T>) {
      constexpr std::size_t count = sizeof(T) / 8;
      if constexpr (Reads) {
        check(words.size() >= count);
        std::memcpy(static_cast<void*>(&field), words.data(), sizeof(T));
        words = words.subspan(count);
      } else {
        words.resize(words.size() + count);
        std::memcpy(&words[words.size() - count], &field, sizeof(T));
      }
    } else if constexpr (std::is_same_v<const T, const bool>) {
      std::uint64_t word = field ? 1 : 0;
      transfer(word);
      if constexpr (Reads) field = word != 0;
    } else {
      std::uint64_t size = field.size();
      transfer(size);
      if constexpr (Reads) check(size <= words.size()), field.resize(static_cast<std::size_t>(size));
      for (auto& each : field) transfer(each);
    }
  }
};

template <time_type Time, class Judge>
watermark_progress<Time> progress_of(const Judge& judge) {
  watermark_progress<Time> state{.value = time_of<Time>(judge.watermark())};
  for (source_id id = 0; id < judge.size(); ++id) {
    auto& saved =
        state.sources.emplace_back(source_progress<Time>{judge.status(id), time_of<Time>(judge.newest_of(id))});
    for (const ticks time : judge.doubted_by(id)) saved.doubted.push_back(time_of<Time>(time));
    if (const auto quiet = judge.quiet_for(id)) saved.quiet_for = span_of<processing_time>(*quiet);
    if (judge.newest_of(id) != 0) state.reached = state.newest = (std::max)(state.newest, saved.newest);
  }
  if (judge.watermark() != 0) state.reached = time_of<Time>(add_ticks(judge.watermark(), judge.rules().delay));
  if (const auto lasted = judge.silence()) state.silence = {state.newest, span_of<processing_time>(*lasted)};
  state.evidence.push_back(Judge::evidence_tag);
  evidence<false> out{state.evidence};
  Judge::fields(judge, out);
  return state;
}

/// A new judge that goes on from `state`. Throws `std::invalid_argument` if that is impossible.
template <class Judge, time_type Time>
Judge restored(const time_rules& rules, const watermark_progress<Time>& state) {
  Judge judge(rules);
  const auto span = [](processing_span length) {
    detail::require(!is_negative(length), "seriate: a restored span is negative");
    return span_ticks<processing_time>(length);
  };
  detail::require(state.value <= state.reached.value_or(time_traits<Time>::lowest()),
                  "seriate: the restored times are out of order");
  if (state.silence) span(state.silence->lasted);
  for (const source_progress<Time>& saved : state.sources) {
    detail::require(saved.status >= source_status::reading && saved.status <= source_status::finished &&
                        saved.doubted.size() <= round_size &&
                        (!saved.quiet_for || saved.status == source_status::caught_up),
                    "seriate: a restored source is impossible");
    judge.resume_source(saved.status, saved.quiet_for ? std::optional(span(*saved.quiet_for)) : std::nullopt);
  }
  if (!state.evidence.empty() && state.evidence.front() == Judge::evidence_tag) {
    evidence<true> in{std::span(state.evidence).subspan(1)};
    Judge::fields(judge, in);
    evidence<true>::check(in.words.empty());
    return judge;
  }
  for (source_id id = 0; id < judge.size(); ++id)
    judge.resume(id, detail::to_ticks(state.sources[id].newest), detail::to_ticks(state.value));
  return judge;
}

}  // namespace seriate::detail
