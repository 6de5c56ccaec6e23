// The sources of a watermark or a stream, and the processing time that passes for them. They are indexed so that no
// question needs a scan: which is furthest behind, which is next to become idle, and which number is free.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <optional>

#include <boost/container/small_vector.hpp>

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/watermark/min_tree.hpp>
#include <seriate/types/source_status.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

/// Whole units of event time in `span` of processing time, where one lasts `unit`. A double is exact for 104 days of
/// nanoseconds, and can't overflow for a fine or odd unit.
inline ticks in_event_time(ticks span, double unit) noexcept {
  const double units = static_cast<double>(span) / unit;
  return units < static_cast<double>(last_tick) ? static_cast<ticks>(units) : last_tick;
}

/// The inverse, rounded up with room for a double's error.
inline ticks in_processing_time(ticks span, double unit) noexcept {
  constexpr double margin = 1 + 0x1p-50;
  const double length = std::ceil(static_cast<double>(span) * unit * margin);
  return length < static_cast<double>(last_tick) ? static_cast<ticks>(length) : last_tick;
}

/// A source *holds* time back while it is reading or caught up. The set is *live* from one tick to the next if at both
/// no source is reading, and none fell behind in between. Processing time is kept as ticks elapsed, so nothing here
/// depends on a clock's epoch.
class source_set {
 public:
  /// What passed between two ticks.
  struct interval {
    ticks elapsed;
    bool live;
    ticks lived;  ///< `elapsed` if it was live. A spell of reading counts too when it ends, if within `idle_after`.
  };

  /// A source that is still at position 0 becomes idle sooner by `head_start`.
  explicit source_set(ticks idle_after, ticks head_start = 0) noexcept
      : idle_after_(idle_after), head_start_(head_start) {}

  std::size_t size() const noexcept { return sources_.size(); }

  source_status status(source_id source) const {
    detail::require(source < size(), "seriate: add a source before using it");
    return sources_[source].status;
  }

  void require_open(source_id source) const {
    detail::require(status(source) != source_status::finished, "seriate: the source has finished");
  }

  bool is_reading(source_id source) const noexcept {
    return source < size() && sources_[source].status == source_status::reading;
  }
  bool holds(source_id source) const noexcept { return sources_[source].status <= source_status::caught_up; }
  bool any_holding() const noexcept { return count(source_status::reading) + count(source_status::caught_up) != 0; }
  bool any_idle() const noexcept { return count(source_status::idle) != 0; }
  bool all_caught_up() const noexcept {
    return count(source_status::reading) == 0 && count(source_status::finished) != size();
  }
  /// Whether all were caught up at the last tick, and none has fallen behind.
  bool was_live() const noexcept { return was_live_; }
  /// The same, but for a spell of reading that has lasted no longer than `idle_after`.
  bool was_lately_live() const noexcept { return reading_for_ <= idle_after_; }

  /// The least position of the sources that hold time back, and whose it is. There must be one.
  ticks slowest() const noexcept { return holding_.least(); }
  source_id slowest_source() const noexcept { return holding_.index_of_least(); }

  /// The number that `add` will give.
  source_id next_id() const noexcept { return count(source_status::finished) != 0 ? free_.index_of_least() : size(); }

  /// A source that is reading, under the lowest free number. If it throws, nothing has changed.
  source_id add() {
    const source_id source = next_id() == size() ? append() : next_id();
    sources_[source].position = 0;
    fell_behind(source);
    return source;
  }

  /// A finished source, under a new number. If it throws, nothing has changed.
  source_id append() {
    const source_id source = size();
    for (min_tree* tree : {&holding_, &idle_at_, &free_}) tree->reserve(source + 1);
    sources_.push_back({.status = source_status::finished, .position = 0});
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
    place(source, sources_[source].position);
  }

  void caught_up(source_id source) noexcept {
    if (is_reading(source)) set_status(source, source_status::caught_up);
  }

  void fell_behind(source_id source) noexcept {
    set_status(source, source_status::reading);
    was_live_ = false;
    reading_for_ = last_tick;
  }

  /// Says how far a source has come.
  void place(source_id source, ticks position) noexcept {
    sources_[source].position = position;
    holding_.set(source, holds(source) ? position : last_tick);
  }

  /// Lets processing time pass, starts the idle time of the sources that have caught up since the last call, and calls
  /// `on_idle(source)` for each whose idle time is over. An earlier `now` counts as the last one.
  interval tick(processing_time now, auto on_idle) noexcept {
    const ticks before = last_tick_.value_or(to_ticks(now));
    last_tick_ = greater(before, to_ticks(now));
    interval passed{.elapsed = *last_tick_ - before, .live = was_live_ && all_caught_up(), .lived = 0};
    was_live_ = all_caught_up();
    reading_for_ = add_ticks(reading_for_, passed.elapsed);
    if (passed.live || (was_live_ && was_lately_live())) passed.lived = reading_for_;
    if (was_live_) reading_for_ = 0;
    now_ = add_ticks(now_, passed.elapsed);
    while (idle_at_.least() == unstamped) {
      const source_id source = idle_at_.index_of_least();
      set_quiet_for(source, sources_[source].position == 0 ? head_start_ : 0);
    }
    while (idle_at_.least() <= now_ && idle_at_.least() != last_tick) {
      const source_id source = idle_at_.index_of_least();
      set_status(source, source_status::idle);
      on_idle(source);
    }
    return passed;
  }

  /// How long after the last tick another would change a status or start a live spell; `last_tick` if never.
  ticks until_change() const noexcept {
    if (all_caught_up() && (!was_live_ || !last_tick_)) return 0;
    return idle_at_.least() == last_tick ? last_tick : sub_ticks(idle_at_.least(), now_);
  }

  /// The processing time that is `wait` after the last tick; empty for `last_tick`.
  std::optional<processing_time> after_last_tick(ticks wait) const noexcept {
    if (wait == last_tick) return std::nullopt;
    return last_tick_ ? later_by(from_ticks<processing_time>(*last_tick_), wait) : processing_time{};
  }

  /// How much of its idle time a source has used, if that has started.
  std::optional<ticks> quiet_for(source_id source) const noexcept {
    const ticks due = idle_at_[source];
    if (sources_[source].status != source_status::caught_up || due == unstamped) return std::nullopt;
    return idle_after_ - (due - now_);
  }

  void set_quiet_for(source_id source, ticks used) noexcept {
    idle_at_.set(source, add_ticks(now_, idle_after_ - lesser(used, idle_after_)));
  }

  static void fields(auto& self, auto& io) { io(self.was_live_, self.reading_for_); }

 private:
  struct entry {
    source_status status;
    ticks position;
  };

  /// Less than any `now_`, so the sources that wait for a stamp are found first.
  static constexpr ticks unstamped = 0;

  static constexpr std::size_t index(source_status status) noexcept { return static_cast<std::size_t>(status); }
  std::size_t count(source_status status) const noexcept { return counts_[index(status)]; }

  boost::container::small_vector<entry, 1> sources_;
  min_tree holding_;  // the position of each source that holds time back
  min_tree idle_at_;  // when each caught-up source becomes idle
  min_tree free_;     // 0 for each finished source
  std::array<std::size_t, 4> counts_{};
  ticks idle_after_;
  ticks head_start_;
  ticks reading_for_ = last_tick;  // since all were last caught up; `last_tick` if one has fallen behind
  ticks now_ = unstamped + 1;
  std::optional<ticks> last_tick_;
  bool was_live_ = false;
};

}  // namespace seriate::detail
