// What the two judges have in common: the sources, the rests between their rounds, and processing time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/detail/time/ballot.hpp>
#include <seriate/detail/time/min_tree.hpp>
#include <seriate/types/stream.hpp>

namespace seriate::detail {

/// What every judge knows of a source.
struct source_time {
  ballot votes;
  ticks line = 0;  // 0 until it has one.
  ticks told = 0;  // It has said that it will bring nothing before this.
  ticks rest = 0;  // So many events pass before the next one votes.
  ticks last_rest = 0;
  ticks next_waking = 0;

  /// In dense traffic, rounds that followed one another would say nearly the same. So while a round moves the line by
  /// less than `grain`, the rest after it doubles.
  void rest_after(ticks moved, ticks grain) noexcept {
    if (moved < grain) last_rest = lesser(2 * last_rest + round_size, long_run - round_size);
    if (moved / 4 >= grain) last_rest = 0;
    rest = last_rest;
  }

  /// Only the part that it has had may be doubled, or rests that are often cut short would grow without need.
  void end_rest() noexcept { last_rest -= std::exchange(rest, 0); }
};

struct time_counts {
  std::uint64_t doubted = 0;
  std::uint64_t over_ceiling = 0;
  std::uint64_t moves = 0;
};

/// No call scans the sources: trees hold the least of their values, and a tick looks only at those that have changed.
/// Processing time is the sum of the steps between ticks, so it can be saved, and go on from another clock.
template <class Own>
class source_set {
 public:
  struct source : Own {
    source_status status = source_status::finished;
    bool has_news = false;  // It has had an event since the last tick.
    bool is_listed = false;
    std::vector<ticks> pending{};  // With keys, the epochs that it has to answer. Without, the times that are in doubt.
  };

  const time_rules& rules() const noexcept { return rules_; }
  time_counts& counts() noexcept { return counts_; }
  const time_counts& counts() const noexcept { return counts_; }
  std::size_t size() const noexcept { return sources_.size(); }
  source& operator[](source_id id) noexcept { return sources_[id]; }
  const source& operator[](source_id id) const noexcept { return sources_[id]; }

  source_status status(source_id id) const {
    detail::require(id < size(), "seriate: add a source before using it");
    return sources_[id].status;
  }

  source_id open(source_id id) const {
    detail::require(status(id) != source_status::finished, "seriate: the source has finished");
    return id;
  }

  /// The only source, which is added when first used.
  source_id lone_source() {
    if (size() == 1) return open(0);
    detail::require(size() == 0, "seriate: there are several sources, so name one");
    return add_source();
  }

  /// A source that is reading, under the lowest free number or a new one. If it throws, nothing has changed.
  SERIATE_COLD source_id add_source(bool reuses_numbers = true) {
    const source_id id = reuses_numbers && free_.least() == 0 ? free_.index_of_least() : size();
    for (min_tree* tree : {&lines_, &told_, &read_until_, &idle_at_, &free_}) tree->reserve(id + 1);
    if (id == size()) sources_.emplace_back();
    static_cast<Own&>(sources_[id]) = {};
    set_status(id, source_status::reading);
    return id;
  }

  void caught_up(source_id id) {
    if (sources_[id].status == source_status::reading) set_status(id, source_status::caught_up);
  }

  /// What it reads from now on is a backlog, which has no vote on the present.
  void fell_behind(source_id id) {
    set_status(id, source_status::reading);
    was_live_ = false;
    check_restart();
  }

  /// Whether the stream has caught up, and has not been said to have fallen behind since.
  bool was_live() const noexcept { return was_live_; }

  /// The source that holds time back: the one with the least line, of those that are neither idle nor finished.
  std::optional<source_id> slowest() const noexcept {
    return lines_.least() == last_tick ? std::nullopt : std::optional(lines_.index_of_least());
  }

  /// How long a source has been caught up, if a tick has seen that.
  std::optional<ticks> quiet_for(source_id id) const noexcept {
    if (sources_[id].status != source_status::caught_up || sources_[id].is_listed) return std::nullopt;
    return idle_after_ - lesser(idle_after_, sub_ticks(idle_at_[id], elapsed_));
  }

  /// A right clock may be ahead of the present by the events' usual lateness, and by the second in which a vote is
  /// cast.
  ticks leeway() const noexcept { return leeway_; }

  /// Adds a restored source, under the next number.
  void resume_source(source_status status, std::optional<ticks> quiet_for) {
    const source_id id = add_source(false);
    set_status(id, status);
    if (!quiet_for) return;
    sources_[id].is_listed = false;
    changed_.pop_back();
    idle_at_.set(id, add_ticks(elapsed_, sub_ticks(idle_after_, *quiet_for)));
  }

 protected:
  explicit source_set(const time_rules& rules) : rules_(rules) {}

  void set_status(source_id id, source_status status) {
    source& from = sources_[id];
    if (!from.is_listed) changed_.push_back(id);
    from.is_listed = true;
    const source_status before = std::exchange(from.status, status);
    if (status < source_status::idle && before < source_status::idle) return;
    place(id);
    free_.set(id, status == source_status::finished ? 0 : last_tick);
    open_count_ += (before == source_status::finished ? 1U : 0U);
    open_count_ -= (status == source_status::finished ? 1U : 0U);
  }

  /// Comes before each of a source's events.
  SERIATE_INLINE source& hear(source_id id) {
    source& from = sources_[id];
    if (from.status != source_status::reading || !from.has_news) [[unlikely]] {
      set_status(id, source_status::reading);
      from.has_news = true;
      check_restart();
    }
    return from;
  }

  /// Follows a change of the source's line, or of what it has told.
  void place(source_id id) noexcept {
    const source& from = sources_[id];
    const bool holds = from.status < source_status::idle;
    lines_.set(id, holds ? lesser(line_of(from), last_tick - 1) : last_tick);
    told_.set(id, holds ? from.told : last_tick);
  }

  ticks line_of(const source& from) const noexcept {
    return greater(from.line, from.told == 0 ? 0 : add_ticks(from.told, rules_.delay));
  }

  /// Lets processing time pass. Calls `on_news(id)` for each source that has had events since the last tick, and
  /// `on_idle(id)` for each that has become idle.
  void pass_time(processing_time reading, auto on_news, auto on_idle) {
    const ticks before = elapsed_;
    elapsed_ = add_ticks(elapsed_, sub_ticks(to_ticks(reading), reading_.value_or(last_tick)));
    reading_ = greater(reading_.value_or(0), to_ticks(reading));
    present_.tick(now(), elapsed_, rules_.delay);
    for (; !changed_.empty(); changed_.pop_back()) {
      const source_id id = changed_.back();
      source& from = sources_[id];
      if (from.has_news) on_news(id);
      from.has_news = from.is_listed = false;
      read_until_.set(id, from.status == source_status::reading ? lesser(read_until_[id], before) : last_tick);
      idle_at_.set(id, from.status == source_status::caught_up ? add_ticks(elapsed_, idle_after_) : last_tick);
      // A long rest would keep the source from voting on the present, once its traffic has thinned out.
      if (from.status == source_status::caught_up && (elapsed_ >= from.next_waking || !present_.is_known())) {
        from.end_rest();
        from.next_waking = add_ticks(elapsed_, one_second);
      }
    }
    while (idle_at_.least() <= lesser(elapsed_, last_tick - 1)) {
      const source_id id = idle_at_.index_of_least();
      idle_at_.set(id, last_tick);
      sources_[id].status = source_status::idle;
      place(id);
      on_idle(id);
    }
    if (is_live()) was_live_ = true;
    if (open_count_ != 0) live_ = greater(live_, lesser(read_until_.least(), elapsed_));
  }

  /// Whether every source was caught up at the last tick.
  bool is_live() const noexcept { return open_count_ != 0 && read_until_.least() == last_tick; }
  ticks now() const noexcept { return rules_.in_event_time(elapsed_); }

  /// When `tick` is next needed, if the judge has something to do once live time has reached `due`.
  std::optional<processing_time> next_tick_for(bool at_once, ticks due) const noexcept {
    const ticks next =
        at_once || !changed_.empty() || !reading_ ? 0 : lesser(idle_at_.least(), is_live() ? due : last_tick);
    if (next == last_tick) return std::nullopt;
    return reading_ ? later_by(from_ticks<processing_time>(*reading_), sub_ticks(next, elapsed_)) : processing_time{};
  }

  /// Saves or restores all that the public fields of a `watermark_progress` leave out.
  template <class Evidence>
  static void fields(auto& self, Evidence& io) {
    io(self.elapsed_, self.live_, self.was_live_, self.present_, self.counts_);
    if constexpr (Evidence::reads) self.changed_.clear();
    for (source_id id = 0; id < self.size(); ++id) {
      auto& from = self.sources_[id];
      std::conditional_t<Evidence::reads, Own, const Own>& own = from;
      ticks read_until = self.read_until_[id];
      ticks idle_at = self.idle_at_[id];
      io(own, from.has_news, from.is_listed, from.pending, read_until, idle_at);
      if constexpr (Evidence::reads) {
        self.read_until_.set(id, read_until);
        self.idle_at_.set(id, from.status == source_status::finished ? last_tick : idle_at);
        self.place(id);
        if (from.is_listed) self.changed_.push_back(id);
      }
    }
  }

  time_rules rules_;
  ticks idle_after_ = rules_.idle_after.value_or(usual_idle_after);
  ticks leeway_ = add_ticks(rules_.delay, rules_.in_event_time(one_second));
  ticks elapsed_ = 0;  // Processing time, as of the last tick.
  ticks live_ = 0;     // The same, of the last tick at which the source that is furthest behind was caught up.
  bool was_live_ = false;
  present present_;
  time_counts counts_;
  min_tree lines_;  // Of the sources that hold time back.
  min_tree told_;   // Likewise.

 private:
  /// Input before the first tick since a load means that the program has restarted. Nobody knows for how long it was
  /// down, so the old votes on the present no longer hold.
  void check_restart() noexcept {
    if (reading_) return;
    present_ = {};
    was_live_ = false;
  }

  std::vector<source> sources_;
  std::vector<source_id> changed_;  // Since the last tick.
  min_tree read_until_;             // For each source that is reading, the last tick at which it was not.
  min_tree idle_at_;
  min_tree free_;  // 0 for each finished source.
  std::size_t open_count_ = 0;
  std::optional<ticks> reading_;  // The caller's clock at the last tick.
};

}  // namespace seriate::detail
