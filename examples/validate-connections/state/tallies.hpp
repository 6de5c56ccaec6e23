// The counts behind the summary, the log and the report. They are saved with each checkpoint, add up across
// partitions, and take bounded memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <seriate/types/time.hpp>

#include "judging/verdict.hpp"
#include "state/histogram.hpp"

namespace validator {

/// `later - earlier`, or as much of that as a duration holds.
inline duration distance(instant earlier, instant later) {
  return seriate::saturating_sub(later, earlier.time_since_epoch()).time_since_epoch();
}

/// What judging in arrival order would have got wrong.
struct shadow_counts {
  std::uint64_t compared = 0;  ///< Attempts; none without `--shadow`.
  std::uint64_t false_successes = 0;
  std::uint64_t false_failures = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & compared & false_successes & false_failures; }
};

/// Attempts, by how and where they ended.
class verdict_counts {
 public:
  void add(outcome result, step_index step);

  [[nodiscard]] std::uint64_t total() const;
  [[nodiscard]] std::uint64_t of(outcome result) const;
  /// Zero for `success`, which has no step.
  [[nodiscard]] std::uint64_t of(outcome result, std::size_t step) const;
  verdict_counts& operator+=(const verdict_counts& other);

  void serialize(auto& archive, unsigned /*version*/) { archive & successes_ & others_; }

 private:
  std::uint64_t successes_ = 0;
  std::vector<std::uint64_t> others_;
};

/// Verdicts for each access point. When there are too many, those with the fewest failures are folded into `rest`.
struct access_point_counts {
  static constexpr std::size_t limit = 16'384;
  static constexpr std::size_t name_bytes_limit = std::size_t{1} << 20;

  struct name_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, verdict_counts, name_hash, std::equal_to<>> by_name;
  verdict_counts rest;  ///< If it is not empty, the counts by name are lower bounds.
  std::size_t name_bytes = 0;

  void add(std::string_view name, outcome result, step_index step);
  access_point_counts& operator+=(const access_point_counts& other);

  void serialize(auto& archive, unsigned /*version*/) {
    archive & by_name & rest;
    name_bytes = 0;
    for (const auto& named : by_name) name_bytes += named.first.size();
  }
};

struct tallies {
  // Each line is one of these four.
  std::uint64_t events = 0;
  std::uint64_t other_steps = 0;
  std::uint64_t malformed = 0;
  std::uint64_t late = 0;

  // Among the events:
  std::uint64_t with_result = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t unattached = 0;
  std::uint64_t stragglers = 0;  ///< Came after others of about their time had been judged.
  std::uint64_t evicted = 0;     ///< Judged early, to keep to the memory limit.
  std::uint64_t doubted = 0;     ///< From a clock that disagrees with the others.

  std::map<std::string, duration> wrong_clocks;  ///< The clients that are furthest off, and by how much they are ahead.
  histogram disorder;  ///< For each line that came after a newer one from its source: by how much.
  std::vector<std::string> other_step_names;  ///< The first few.

  verdict_counts verdicts;
  std::uint64_t partial = 0;
  std::uint64_t salted = 0;
  std::array<std::uint64_t, max_steps> met{};  ///< The funnel: attempts that ended with each step met.
  access_point_counts access_points;           ///< Of the attempts that name one.
  histogram time_to_connect;                   ///< Of the successes.
  shadow_counts shadow;
  instant first_start = instant::max();  ///< Of the attempts.
  instant last_start = instant::min();

  [[nodiscard]] std::uint64_t lines() const { return events + other_steps + malformed + late; }
  void note_clock(std::string_view client, duration offset);
  void note_other_step(std::string_view name);
  tallies& operator+=(const tallies& other);

  void serialize(auto& archive, unsigned version) {
    archive & events & other_steps & malformed & late;
    archive & with_result & duplicates & unattached & stragglers & evicted & doubted;
    archive & disorder & other_step_names & verdicts & partial & met & access_points & time_to_connect & shadow;
    if (version > 0) archive & first_start & last_start & salted & wrong_clocks;
  }
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::tallies, 1)
