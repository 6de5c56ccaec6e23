// What a run has found, for people: as a few lines of text, and as a page.
#pragma once

#include "program/settings.hpp"
#include "state/tallies.hpp"

namespace validator {

/// A count of lines or verdicts that need explaining. It is not shown if it is zero.
struct finding {
  std::uint64_t count;
  std::string label;
  std::string remark;
};

/// An access point, beside the others.
struct suspect {
  std::string name;
  const verdict_counts* counts;
  double least_share;  ///< Of attempts that do not connect: the least that its counts make likely.
  double others_share;
  bool stands_out;
  std::string since;  ///< When that began, if it stands out and that is known.
};

[[nodiscard]] double ratio(std::uint64_t part, std::uint64_t whole);
[[nodiscard]] std::string share(std::uint64_t part, std::uint64_t whole);
/// "2025-03-04 10:00"
[[nodiscard]] std::string format_minute(instant time);
/// One long name must not fill the page. Both its ends stay, for either may be what tells it apart.
[[nodiscard]] std::string shortened(std::string name);

/// What became of the lines.
[[nodiscard]] std::vector<finding> findings(const tallies& totals, const settings& options);
/// The access points at which some attempt did not connect, the worst first.
[[nodiscard]] std::vector<suspect> suspects(const tallies& totals);
/// Sentences that name what is wrong with the clocks, the delay or the network, if anything is.
[[nodiscard]] std::vector<std::string> diagnose(const tallies& totals, const settings& options);

[[nodiscard]] std::string summarize(const tallies& totals, const settings& options);
/// Writes `--report`, if there is one. With no `totals` it only tries, so that a wrong path shows before hours of work.
void write_report(const settings& options, const tallies* totals);

}  // namespace validator
