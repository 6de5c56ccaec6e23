#include "state/tallies.hpp"

#include <numeric>
#include <utility>

#include "input/text.hpp"

namespace validator {
namespace {

constexpr std::size_t outcomes_with_a_step = all_outcomes.size() - 1;
constexpr std::size_t names_kept = 8;

std::size_t cell_of(outcome result, std::size_t step) {
  return step * outcomes_with_a_step + static_cast<std::size_t>(result) - 1;
}

/// `sums` is at least as long as `terms`.
void add_each(std::span<std::uint64_t> sums, std::span<const std::uint64_t> terms) {
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

/// What lines of one kind have in common: their first few words that have no digit. Short ones are left out, as they
/// may be a day, a month or a piece of an address.
std::string kind_of(std::string_view line) {
  const auto is_letter = [](char c) { return input::to_lower(c) >= 'a' && input::to_lower(c) <= 'z'; };
  std::string kind;
  for (int words = 0; words < 6 && !line.empty();) {
    const std::string_view word(
        line.begin(), std::ranges::find_if(line, [&](char c) { return !is_letter(c) && !input::is_digit(c); }));
    if (word.size() > 3 && std::ranges::all_of(word, is_letter)) kind.append(word) += ' ', ++words;
    line.remove_prefix(std::min(word.size() + 1, line.size()));
  }
  return kind;
}

}  // namespace

void timeline::add(instant time, const period& more) {
  constexpr std::size_t most_periods = 48;
  period& into = periods_[time - time.time_since_epoch() % length_];
  into = {into.attempts + more.attempts, into.missed + more.missed, std::min(into.first_miss, more.first_miss)};
  if (periods_.size() <= most_periods) return;
  length_ *= 2;
  for (const auto& [start, each] : std::exchange(periods_, {})) add(start, each);
}

timeline& timeline::operator+=(const timeline& other) {
  for (const auto& [start, each] : other.periods_) add(start, each);
  return *this;
}

std::optional<instant> timeline::onset(double share) const {
  std::optional<instant> found;
  double margin = 0;
  double widest = 0;
  for (const auto& [start, each] : std::views::reverse(periods_)) {
    margin += static_cast<double>(each.missed) - share * static_cast<double>(each.attempts);
    if (margin > widest) found = each.first_miss, widest = margin;
  }
  return found;
}

void verdict_counts::add(outcome result, step_index step) {
  if (result == outcome::success) {
    ++successes_;
    return;
  }
  const std::size_t cell = cell_of(result, step);
  if (cell >= others_.size()) others_.resize(cell + 1);
  ++others_[cell];
}

std::uint64_t verdict_counts::missed() const { return std::reduce(others_.begin(), others_.end()); }

std::size_t verdict_counts::worst_step() const {
  std::array<std::uint64_t, max_steps> stopped{};
  for (std::size_t cell = 0; cell < others_.size(); ++cell) stopped.at(cell / outcomes_with_a_step) += others_[cell];
  return static_cast<std::size_t>(std::ranges::max_element(stopped) - stopped.begin());
}

std::uint64_t verdict_counts::of(outcome result) const {
  if (result == outcome::success) return successes_;
  std::uint64_t sum = 0;
  for (std::size_t step = 0; cell_of(result, step) < others_.size(); ++step) sum += of(result, step);
  return sum;
}

std::uint64_t verdict_counts::of(outcome result, std::size_t step) const {
  return result != outcome::success && cell_of(result, step) < others_.size() ? others_[cell_of(result, step)] : 0;
}

verdict_counts& verdict_counts::operator+=(const verdict_counts& other) {
  when += other.when;
  successes_ += other.successes_;
  others_.resize(std::max(others_.size(), other.others_.size()));
  add_each(others_, other.others_);
  return *this;
}

void tallies::note_clock(std::string_view client, duration offset) {
  wrong_clocks[std::string(client)] = offset;
  if (wrong_clocks.size() <= names_kept) return;
  const auto off_by = [](const auto& each) { return std::abs(static_cast<double>(each.second.count())); };
  wrong_clocks.erase(std::ranges::min_element(wrong_clocks, {}, off_by));
}

void tallies::note_skipped(std::string_view step, std::string_view line) {
  ++other_steps;
  skipped_lines& alike = step.empty() ? skipped[kind_of(line)] : skipped[step];
  if (alike.count++ == 0) alike.example = input::quote(step.empty() ? line : step, 200);
}

tallies& tallies::operator+=(const tallies& other) {
  for (const auto count : {&tallies::events, &tallies::other_steps, &tallies::malformed, &tallies::late,
                           &tallies::with_result, &tallies::duplicates, &tallies::unattached, &tallies::stragglers,
                           &tallies::evicted, &tallies::doubted, &tallies::partial, &tallies::salted}) {
    this->*count += other.*count;
  }
  disorder += other.disorder;
  skipped += other.skipped;
  clients += other.clients;
  for (const auto& [source, leads] : other.early_steps) early_steps[source] += leads;
  verdicts += other.verdicts;
  add_each(met, other.met);
  access_points += other.access_points;
  time_to_connect += other.time_to_connect;
  shadow.compared += other.shadow.compared;
  shadow.false_successes += other.shadow.false_successes;
  shadow.false_failures += other.shadow.false_failures;
  for (const auto& [client, offset] : other.wrong_clocks) note_clock(client, offset);
  first_start = std::min(first_start, other.first_start);
  last_start = std::max(last_start, other.last_start);
  return *this;
}

}  // namespace validator
