// The counts behind the summary, the log and the report. They are saved with each checkpoint, add up across
// partitions, and take bounded memory.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <string>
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

/// When attempts were made, and when they did not connect. Periods are joined in pairs whenever there are too many.
class timeline {
 public:
  void add(instant start, bool connected) { add(start, {1, connected ? 0U : 1U, connected ? instant::max() : start}); }
  timeline& operator+=(const timeline& other);
  /// The first miss after which more than this share of the attempts missed, by the widest margin.
  [[nodiscard]] std::optional<instant> onset(double share) const;

  void serialize(auto& archive, unsigned /*version*/) { archive & periods_ & length_; }

 private:
  struct period {
    std::uint64_t attempts = 0;
    std::uint64_t missed = 0;
    instant first_miss = instant::max();

    void serialize(auto& archive, unsigned /*version*/) { archive & attempts & missed & first_miss; }
  };

  void add(instant time, const period& more);

  std::map<instant, period> periods_;  // By their starts.
  duration length_ = std::chrono::minutes(1);
};

/// Attempts, by how and where they ended.
class verdict_counts {
 public:
  timeline when;  ///< Only of an access point, and for a report.

  void add(outcome result, step_index step);

  [[nodiscard]] std::uint64_t total() const { return successes_ + missed(); }
  /// The attempts that did not connect, for whatever reason.
  [[nodiscard]] std::uint64_t missed() const;
  /// The step at which most of those stopped.
  [[nodiscard]] std::size_t worst_step() const;
  [[nodiscard]] std::uint64_t of(outcome result) const;
  /// Zero for `success`, which has no step.
  [[nodiscard]] std::uint64_t of(outcome result, std::size_t step) const;
  verdict_counts& operator+=(const verdict_counts& other);

  void serialize(auto& archive, unsigned version) {
    archive & successes_ & others_;
    if (version > 0) archive & when;
  }

 private:
  std::uint64_t successes_ = 0;
  std::vector<std::uint64_t> others_;
};

/// Lines of one kind that show no step.
struct skipped_lines {
  std::uint64_t count = 0;
  std::string example;

  [[nodiscard]] std::uint64_t missed() const { return count; }
  void operator+=(const skipped_lines& other) { count += other.count, example = other.example; }
  void serialize(auto& archive, unsigned /*version*/) { archive & count & example; }
};

/// Counts for each of some names. When there are too many, the half with the fewest `missed()` is folded into `rest`.
template <class Counts, std::size_t Limit>
struct counts_by_name {
  static constexpr std::size_t limit = Limit;
  static constexpr std::size_t name_bytes_limit = std::size_t{1} << 20;

  struct name_hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::unordered_map<std::string, Counts, name_hash, std::equal_to<>> by_name;
  Counts rest;  ///< If it is not empty, the counts by name are lower bounds.
  std::size_t name_bytes = 0;

  Counts& operator[](std::string_view name) {
    if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
    if (by_name.size() >= limit || name_bytes > name_bytes_limit) {
      for (const auto ranking = worst_first(); const auto* each : ranking | std::views::drop(ranking.size() / 2)) {
        rest += each->second;
        name_bytes -= each->first.size();
        by_name.erase(by_name.find(each->first));
      }
    }
    name_bytes += name.size();
    return by_name[std::string(name)];
  }

  /// Pointers to the entries of `by_name`, those with the most `missed()` first.
  [[nodiscard]] auto worst_first() const {
    std::vector<const std::pair<const std::string, Counts>*> ranking;
    ranking.reserve(by_name.size());
    for (const auto& each : by_name) ranking.push_back(&each);
    std::ranges::sort(ranking, {},
                      [](auto* each) { return std::pair(~each->second.missed(), std::string_view(each->first)); });
    return ranking;
  }

  void operator+=(const counts_by_name& other) {
    for (const auto& [name, counts] : other.by_name) (*this)[name] += counts;
    rest += other.rest;
  }

  void serialize(auto& archive, unsigned /*version*/) {
    archive & by_name & rest;
    name_bytes = 0;
    for (const auto& named : by_name) name_bytes += named.first.size();
  }
};

using access_point_counts = counts_by_name<verdict_counts, 16'384>;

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
  counts_by_name<skipped_lines, 256> skipped;  ///< By kind.

  verdict_counts verdicts;
  std::uint64_t partial = 0;
  std::uint64_t salted = 0;
  std::array<std::uint64_t, max_steps> met{};  ///< The funnel: attempts that ended with each step met.
  access_point_counts access_points;           ///< Of the attempts that name one.
  /// Of the attempts that did not connect, and for a report. A name is a client's, `radio_mark` and an access point's.
  counts_by_name<verdict_counts, 1024> clients;
  /// By source, for each attempt that lacks a step which came before it: how long before its last event that was.
  std::map<std::uint64_t, histogram> early_steps;
  histogram time_to_connect;  ///< Of the successes.
  shadow_counts shadow;
  instant first_start = instant::max();  ///< Of the attempts.
  instant last_start = instant::min();

  [[nodiscard]] std::uint64_t lines() const { return events + other_steps + malformed + late; }
  void note_clock(std::string_view client, duration offset);
  void note_skipped(std::string_view step, std::string_view line);
  tallies& operator+=(const tallies& other);

  void serialize(auto& archive, unsigned version) {
    archive & events & other_steps & malformed & late;
    archive & with_result & duplicates & unattached & stragglers & evicted & doubted;
    std::vector<std::string> unused;
    archive & disorder & unused & verdicts & partial & met & access_points & time_to_connect & shadow;
    if (version > 0) archive & first_start & last_start & salted & wrong_clocks;
    if (version > 1) archive & skipped & clients & early_steps;
  }
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::verdict_counts, 1)
BOOST_CLASS_VERSION(validator::tallies, 2)
