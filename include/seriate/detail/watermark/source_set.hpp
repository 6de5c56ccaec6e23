// A watermark's sources, indexed so that no question about them needs a scan: which is furthest behind, which is next
// to become idle, and which number is free.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include <seriate/detail/watermark/min_tree.hpp>
#include <seriate/detail/watermark/source_clock.hpp>
#include <seriate/source_status.hpp>
#include <seriate/time.hpp>

namespace seriate::detail {

/// Processing time is kept as ticks elapsed, so nothing here depends on a clock's epoch.
class source_set {
 public:
  /// A source whose idle time has run out, and how long ago.
  struct expiry {
    source_id source;
    ticks overdue;
  };

  explicit source_set(ticks idle_after) noexcept : idle_after_(idle_after) {}

  std::size_t size() const noexcept { return sources_.size(); }
  source_status status(source_id source) const noexcept { return sources_[source].status; }
  const source_clock& clock(source_id source) const noexcept { return sources_[source].clock; }

  bool any_holding() const noexcept { return count(source_status::reading) + count(source_status::caught_up) != 0; }
  bool all_idle() const noexcept { return !any_holding() && count(source_status::idle) != 0; }

  /// The least of the newest times of the sources that hold the watermark back.
  ticks slowest() const noexcept { return holding_.least(); }

  /// A source that is reading, under the lowest free number. If it throws, nothing has changed.
  source_id add() {
    const source_id source = count(source_status::finished) != 0 ? free_.index_of_least() : append({});
    sources_[source].clock = {};
    set_status(source, source_status::reading);
    return source;
  }

  /// A finished source, under a new number. If it throws, nothing has changed.
  source_id append(const source_clock& clock) {
    const source_id source = size();
    for (min_tree* tree : {&holding_, &idle_at_, &free_}) tree->reserve(source + 1);
    sources_.push_back({.status = source_status::finished, .clock = clock});
    ++counts_[index(source_status::finished)];
    free_.set(source, 0);
    return source;
  }

  void set_status(source_id source, source_status status) noexcept {
    source_status& current = sources_[source].status;
    if (current == status) return;
    --counts_[index(current)];
    ++counts_[index(status)];
    current = status;
    idle_at_.set(source, status == source_status::caught_up ? unstamped : last_tick);
    free_.set(source, status == source_status::finished ? 0 : last_tick);
    rank(source);
  }

  /// Returns `change(clock)`.
  template <class Change>
  bool change_clock(source_id source, Change change) noexcept {
    const bool result = change(sources_[source].clock);
    rank(source);
    return result;
  }

  /// Lets processing time pass, then starts the idle time of the sources that have caught up since the last call.
  void pass(ticks elapsed) noexcept {
    now_ = add_ticks(now_, elapsed);
    while (idle_at_.least() == unstamped) set_quiet_for(idle_at_.index_of_least(), 0);
  }

  /// The source that has been due to become idle for longest.
  std::optional<expiry> next_expiry() const noexcept {
    const ticks due = idle_at_.least();
    if (due > now_ || due == last_tick) return std::nullopt;
    return expiry{.source = idle_at_.index_of_least(), .overdue = now_ - due};
  }

  /// How much of its idle time a source has used, if that has started.
  std::optional<ticks> quiet_for(source_id source) const noexcept {
    const ticks due = idle_at_[source];
    if (status(source) != source_status::caught_up || due == unstamped) return std::nullopt;
    return idle_after_ - (due - now_);
  }

  void set_quiet_for(source_id source, ticks used) noexcept {
    idle_at_.set(source, add_ticks(now_, idle_after_ - (std::min)(used, idle_after_)));
  }

 private:
  struct entry {
    source_status status;
    source_clock clock;
  };

  /// Less than any `now_`, so the sources that wait for a stamp are found first.
  static constexpr ticks unstamped = 0;

  static constexpr std::size_t index(source_status status) noexcept { return static_cast<std::size_t>(status); }
  std::size_t count(source_status status) const noexcept { return counts_[index(status)]; }

  void rank(source_id source) noexcept {
    const bool holds = status(source) == source_status::reading || status(source) == source_status::caught_up;
    holding_.set(source, holds ? clock(source).newest() : last_tick);
  }

  std::vector<entry> sources_;
  min_tree holding_;  // the newest time of each source that holds the watermark back
  min_tree idle_at_;  // when each caught-up source becomes idle
  min_tree free_;     // 0 for each finished source
  std::array<std::size_t, 4> counts_{};
  ticks idle_after_;
  ticks now_ = unstamped + 1;
};

}  // namespace seriate::detail
