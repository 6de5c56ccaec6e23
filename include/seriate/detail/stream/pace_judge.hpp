// The judge of times for a stream with keys. It joins the sources' lines into one `frame`.
//
// The stream's line is the slowest source's. A rise of it is pace as far as some source has made that much pace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/detail/stream/drift.hpp>
#include <seriate/detail/stream/frame.hpp>
#include <seriate/detail/stream/keyed_line.hpp>
#include <seriate/detail/watermark/judge.hpp>
#include <seriate/detail/watermark/min_tree.hpp>
#include <seriate/detail/watermark/source_set.hpp>

namespace seriate::detail {

class pace_judge {
 public:
  static constexpr std::uint64_t evidence_tag = 0x203;

  /// A source that has never had an event is soon idle, since all that the others read meanwhile has to be held.
  explicit pace_judge(const judge_rules& rules) noexcept
      : rules_(rules), sources_(rules.idle_after, rules.idle_after - rules.idle_after / 10) {}

  const judge_rules& rules() const noexcept { return rules_; }
  source_set& sources() noexcept { return sources_; }
  const source_set& sources() const noexcept { return sources_; }
  judge_counts& counts() noexcept { return counts_; }
  const judge_counts& counts() const noexcept { return counts_; }
  const keyed_line& line_of(source_id source) const noexcept { return lines_[source].line; }
  sampler& samples(source_id source) noexcept { return lines_[source].line.samples(); }

  const frame& now() const noexcept { return frame_; }
  ticks value() const noexcept { return frame_.has_line ? sub_ticks(frame_.line, rules_.delay) : 0; }
  ticks newest() const noexcept { return frame_.has_line ? frame_.line : 0; }
  static bool stepped_back() noexcept { return false; }

  /// The slowest source's newest time or, where no clocks agree, the middle of its recent ones.
  ticks usual_time() const noexcept {
    if (!frame_.adrift || !sources_.any_holding()) return frame_.newest;
    const ballot& recent = line_of(sources_.slowest_source()).recent();
    return recent.size() != 0 ? recent.median().time : frame_.newest;
  }

  /// Of any source. O(sources).
  ticks latest_possible() const noexcept {
    ticks latest = 0;
    for (const entry& each : lines_) latest = greater(latest, each.line.latest_possible());
    return latest;
  }

  void note_last(source_id source, ticks time) noexcept { lines_[source].line.note_last(time, rules_); }

  /// The processing time for which the stream has been live.
  ticks lived() const noexcept { return lived_; }

  /// If it throws, nothing has changed.
  source_id add_source() {
    const source_id source = sources_.next_id();
    make_room(source + 1);
    sources_.add();
    lines_.resize(sources_.size());
    lines_[source] = {.line = {}, .pace = frame_.pace};
    index(0);  // What the only source has heard was of no interest.
    update(source);
    return source;
  }

  /// Counts the vote of an event from a source that is reading. Returns whether its line moved.
  SERIATE_NOINLINE bool cast(source_id source, ticks time, std::uint32_t voter, std::size_t batch) noexcept {
    return take(source, lines_[source].line.cast(time, voter, rules_, batch, sources_.was_live()));
  }

  /// The same where clocks are trusted, for the newest of some events.
  bool trust(source_id source, ticks time) noexcept { return take(source, lines_[source].line.trust(time)); }

  /// While adrift, every event is noted here. `held` is the number of events and keys that the stream holds.
  SERIATE_INLINE void note_adrift(ticks time, std::uint32_t voter, std::size_t held) {
    if (sources_.was_live()) return;  // Processing time is the better guide.
    drift_.note(voter, time, frame_.pace, rules_, 2 * std::uint64_t{held} + ballot::capacity);
    frame_.pace = drift_.pace_after(frame_.pace);
    update_present();
    frame_.banked = banked();
  }

  void reading(source_id source) noexcept { set_status(source, source_status::reading); }
  void caught_up(source_id source) noexcept { sources_.caught_up(source); }

  void finish(source_id source) noexcept {
    finished_front_ = greater(finished_front_, greater(line_of(source).limit(), line_of(source).last_heard().second));
    set_status(source, source_status::finished);
  }

  void fell_behind(source_id source) noexcept {
    sources_.fell_behind(source);
    frame_.real_time_until = 0;
    update(source);
  }

  void tick(processing_time now) noexcept {
    const auto passed = sources_.tick(now, [&](source_id idle) {
      samples(idle).sample_all();
      update(idle);
    });
    const ticks before = in_event_time(lived_, rules_.unit);
    lived_ = add_ticks(lived_, passed.lived);
    const ticks units = in_event_time(lived_, rules_.unit) - before;
    // What a fast replay has made due may take more ticks to deliver, so real time needs a while to catch up.
    const ticks behind = sub_ticks(frame_.pace, add_ticks(in_event_time(rules_.idle_after, rules_.unit), 1));
    real_time_until_ = greater(add_ticks(real_time_until_, add_ticks(units, units)), behind);
    frame_.real_time_until = sources_.was_lately_live() ? real_time_until_ : 0;
  }

  /// Forgets all times. The sources stay, and so does the pace, which is no time of any event.
  void forget() noexcept {
    for (entry& each : lines_) each = {.line = {}, .pace = frame_.pace};
    for (source_id source = 0; source < lines_.size(); ++source) index(source);
    frame_ = {.pace = frame_.pace, .present = frame_.present};
    most_pace_ = finished_front_ = 0;
    drift_ = {};
  }

  // Restoring: `append_source` for each source, then `resume` or `fields`, then `restored`.

  void append_source() {
    make_room(sources_.size() + 1);
    sources_.append();
    lines_.emplace_back();
  }

  void resume(source_id source, ticks time) noexcept { lines_[source].line.resume(time, rules_); }
  static void resume_doubt(source_id /*source*/, ticks /*time*/) noexcept {}
  static std::optional<ticks> silence() noexcept { return std::nullopt; }
  static void resume_silence(ticks /*lasted*/) noexcept {}

  void restored(ticks value, ticks /*newest*/) noexcept {
    for (source_id source = 0; source < lines_.size(); ++source) index(source);
    if (!frame_.has_line && value != 0) {
      frame_.has_line = true;
      frame_.line = add_ticks(value, rules_.delay);
    }
    const ticks present = frame_.present;
    join();
    frame_.present = present;
  }

  static void fields(auto& self, auto& io) {
    source_set::fields(self.sources_, io);
    for (auto& each : self.lines_) {
      keyed_line::fields(each.line, io);
      io(each.pace);
    }
    io(self.strain_, self.frame_.high_front, self.finished_front_, self.frame_.in_step, self.frame_.calm_since,
       self.frame_.pace, self.frame_.has_line, self.frame_.line, self.frame_.adrift, self.most_pace_, self.lived_);
    io(self.frame_.present, self.frame_.even_since, self.frame_.near_front, self.frame_.real_time_until,
       self.real_time_until_);
    drift::fields(self.drift_, io);
    io(self.counts_.doubted, self.counts_.over_ceiling, self.counts_.moves);
  }

 private:
  struct entry {
    keyed_line line;
    ticks pace = frame{}.pace;  // what the stream's would be, if no other source held it back
  };

  /// In `sources_`, a source that has not spoken is at 0, one that is adrift at `last_tick`, and any other in between.
  static ticks position(const keyed_line& own) noexcept {
    if (own.is_adrift()) return last_tick;
    if (!own.exists()) return 0;
    return greater<ticks>(lesser(own.firm(), last_tick - 1), 1);
  }

  void make_room(std::size_t count) {
    if (count > lines_.capacity()) lines_.reserve(2 * count - 1);
    limits_.reserve(count);
    heard_.reserve(count);
    loudest_.reserve(count);
  }

  bool take(source_id source, const keyed_line::change& made) noexcept {
    if (const keyed_line& of = line_of(source); of.heard() > of.limit() && of.firm() <= frame_.line) {
      strain_ = lesser<unsigned>(strain_ + 1, ballot::quorum);
      frame_.in_step = frame_.in_step && strain_ != ballot::quorum;
    }
    if (!made.counted && sources_.size() == 1) return false;
    entry& own = lines_[source];
    // What the stream has made without this source may be the same time as its step.
    own.pace = greater(add_ticks(own.pace, made.pace), frame_.pace);
    most_pace_ = greater(most_pace_, own.pace);
    const ticks before = frame_.line;
    const bool had_line = frame_.has_line;
    const ticks offset = frame_.pace - frame_.line;
    // While it was idle, the line may have followed a source whose clocks are all fast.
    const ticks present = greater(own.line.firm(), own.line.last_heard().second);
    const bool was_overtaken =
        sources_.was_live() && add_ticks(present, rules_.delay) < sub_ticks(frame_.line, rules_.delay);
    if (own.line.exists() && own.line.firm() < frame_.line && (made.moved || was_overtaken)) {
      frame_.even_since = add_ticks(frame_.pace, sub_ticks(frame_.front, frame_.line));
      frame_.line = made.moved ? own.line.firm() : present;
      finished_front_ = frame_.high_front = 0;
    }
    index(source);
    join(made.moved);
    // One source's pace needs no other's line to pass it.
    if (sources_.size() == 1) frame_.pace = own.pace;
    update_present();
    if (made.moved || frame_.pace - frame_.line != offset) end_calm();
    if (made.passed_doubt) frame_.even_since = greater(frame_.even_since, frame_.pace);
    counts_.moves += made.moved && had_line && frame_.line != before ? 1 : 0;
    return made.moved;
  }

  void set_status(source_id source, source_status status) noexcept {
    sources_.set_status(source, status);
    update(source);
  }

  void index(source_id source) noexcept {
    const keyed_line& own = line_of(source);
    sources_.place(source, position(own));
    const bool counts = own.exists() && !own.is_adrift() && sources_.status(source) != source_status::finished;
    limits_.set(source, counts ? ~greater(own.limit(), own.newest()) : last_tick);
    if (sources_.size() == 1) return;
    const auto [earliest, latest] = own.last_heard();
    heard_.set(source, sources_.holds(source) && !own.is_adrift() ? earliest : last_tick);
    loudest_.set(source, counts ? ~latest : last_tick);
  }

  void update(source_id source) noexcept {
    index(source);
    join();
  }

  ticks banked() const noexcept {
    return sub_ticks(greater(sources_.size() == 1 ? 0 : most_pace_, frame_.adrift ? drift_.target() : 0), frame_.pace);
  }

  /// O(sources), when the stream's line begins.
  ticks least_pace() const noexcept {
    ticks least = most_pace_;
    for (source_id source = 0; source < lines_.size(); ++source) {
      if (sources_.holds(source)) least = lesser(least, lines_[source].pace);
    }
    return least;
  }

  /// Whether a rise of the line to `slowest` may be a change of clocks, as when the only source that is not idle is
  /// fast. In real time no long rise is needed as pace, since live time delivers too.
  bool may_be_another_clock(ticks slowest, bool has_moved) const noexcept {
    if (sources_.size() == 1) return false;
    if (frame_.is_real_time() && slowest > add_ticks(frame_.line, rules_.tolerance)) return true;
    return (has_moved || frame_.is_real_time() || sources_.any_idle()) && slowest > frame_.near_front;
  }

  /// A source that joins or wakes behind the line holds it where it is.
  void join(bool has_moved = false) noexcept {
    frame_.has_several = sources_.size() > 1;
    if (frame_.has_several) {
      frame_.heard = heard_.least();
      frame_.loudest = add_ticks(greater(~loudest_.least(), finished_front_), rules_.delay);
    }
    if (sources_.any_holding()) {
      const ticks slowest = sources_.slowest();
      if (frame_.adrift != (slowest == last_tick)) drift_ = {};
      frame_.adrift = slowest == last_tick;
      if (frame_.adrift) {
        frame_.has_line = false;
      } else if (frame_.has_line) {
        const ticks rise = sub_ticks(slowest, frame_.line);
        const ticks earned =
            may_be_another_clock(slowest, has_moved) ? 0 : lesser(rise, sub_ticks(most_pace_, frame_.pace));
        frame_.pace += earned;
        if (earned != rise) end_calm();
        if (rise != 0) frame_.in_step = earned != 0;
        if (rise != 0) strain_ = 0;
        frame_.line += rise;
      } else if (slowest != 0) {
        frame_.has_line = true;
        frame_.line = slowest;
        frame_.pace = greater(frame_.pace, least_pace());
        end_calm();
      }
    }
    frame_.front = greater(~limits_.least(), add_ticks(frame_.line, rules_.delay));
    frame_.banked = banked();
    frame_.high_front = greater(frame_.high_front, frame_.front);
    const bool has_slowest = sources_.any_holding() && !frame_.adrift;
    const line* const slowest = has_slowest ? &line_of(sources_.slowest_source()) : nullptr;
    frame_.newest = greater(frame_.line, has_slowest ? slowest->newest() : 0);
    frame_.near_front = has_slowest ? greater(slowest->limit(), frame_.newest) : frame_.front;
    update_present();
  }

  void update_present() noexcept {
    const ticks lead = lesser(frame_.newest - frame_.line, rules_.delay);
    frame_.present = greater(frame_.present, add_ticks(frame_.pace, lead));
  }

  void end_calm() noexcept { frame_.calm_since = greater(frame_.present, frame_.pace); }

  frame frame_;
  judge_rules rules_;
  std::vector<entry> lines_;
  source_set sources_;
  min_tree limits_;  // the complement of each open source's limit, so that the least is the latest
  min_tree heard_;
  min_tree loudest_;  // the complement again
  drift drift_;
  ticks most_pace_ = 0;       // of any source
  ticks finished_front_ = 0;  // how far the sources that have finished had come
  unsigned strain_ = 0;       // votes beyond the limit of the slowest line, since it last rose
  ticks lived_ = 0;
  ticks real_time_until_ = 0;  // as the frame's, but kept through a spell that is not live
  judge_counts counts_;
};

}  // namespace seriate::detail
