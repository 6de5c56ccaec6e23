#include "state/tallies.hpp"

#include <algorithm>
#include <numeric>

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

/// Keeps the half with the most failures, so that folding costs a constant for each new name.
void fold_if_full(access_point_counts& counts) {
  if (counts.by_name.size() <= access_point_counts::limit && counts.name_bytes <= access_point_counts::name_bytes_limit)
    return;
  using entry = decltype(counts.by_name)::iterator;
  std::vector<std::pair<std::uint64_t, entry>> ranking;
  for (auto it = counts.by_name.begin(); it != counts.by_name.end(); ++it) {
    ranking.emplace_back(it->second.total() - it->second.of(outcome::success), it);
  }
  const auto folded = ranking.begin() + std::ssize(ranking) / 2;
  std::nth_element(ranking.begin(), folded, ranking.end(), [](auto& a, auto& b) { return a.first > b.first; });
  for (const auto& [failures, it] : std::span(folded, ranking.end())) {
    counts.rest += it->second;
    counts.name_bytes -= it->first.size();
    counts.by_name.erase(it);
  }
}

}  // namespace

void verdict_counts::add(outcome result, step_index step) {
  if (result == outcome::success) {
    ++successes_;
    return;
  }
  const std::size_t cell = cell_of(result, step);
  if (cell >= others_.size()) others_.resize(cell + 1);
  ++others_[cell];
}

std::uint64_t verdict_counts::total() const { return std::reduce(others_.begin(), others_.end(), successes_); }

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
  successes_ += other.successes_;
  others_.resize(std::max(others_.size(), other.others_.size()));
  add_each(others_, other.others_);
  return *this;
}

void access_point_counts::add(std::string_view name, outcome result, step_index step) {
  auto found = by_name.find(name);
  if (found == by_name.end()) {
    found = by_name.try_emplace(std::string(name)).first;
    name_bytes += name.size();
  }
  found->second.add(result, step);
  fold_if_full(*this);
}

access_point_counts& access_point_counts::operator+=(const access_point_counts& other) {
  for (const auto& [name, counts] : other.by_name) {
    name_bytes += by_name.contains(name) ? 0 : name.size();
    by_name[name] += counts;
  }
  rest += other.rest;
  fold_if_full(*this);
  return *this;
}

void tallies::note_clock(std::string_view client, duration offset) {
  wrong_clocks[std::string(client)] = offset;
  if (wrong_clocks.size() <= names_kept) return;
  const auto off_by = [](const auto& clock) { return std::abs(static_cast<double>(clock.second.count())); };
  wrong_clocks.erase(std::ranges::min_element(wrong_clocks, {}, off_by));
}

void tallies::note_other_step(std::string_view name) {
  if (other_step_names.size() < names_kept && std::ranges::count(other_step_names, name) == 0) {
    other_step_names.emplace_back(name);
  }
}

tallies& tallies::operator+=(const tallies& other) {
  for (const auto count : {&tallies::events, &tallies::other_steps, &tallies::malformed, &tallies::late,
                           &tallies::with_result, &tallies::duplicates, &tallies::unattached, &tallies::stragglers,
                           &tallies::evicted, &tallies::doubted, &tallies::partial, &tallies::salted}) {
    this->*count += other.*count;
  }
  disorder += other.disorder;
  for (const std::string& name : other.other_step_names) note_other_step(name);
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
