// The judge of times behind `watermark` and a stream over a `reorder_buffer`: the time before which no more events
// will come. That *value* never goes back, and is the greater of two.
//
//     by the sources    the slowest line of those that hold time back, less the delay
//     by the clock      while live, the newest believed time, once the delay and `idle_after` have passed since it came
//
// Beside a line for each source there is one for the *whole* stream. While live, all sources tell of the same moment,
// so that line can outvote a source whose clocks are all wrong.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <seriate/detail/watermark/forward_line.hpp>
#include <seriate/detail/watermark/live_clock.hpp>
#include <seriate/detail/watermark/source_set.hpp>
#include <seriate/types/time.hpp>

namespace seriate::detail {

struct judge_counts {
  std::uint64_t doubted = 0;
  std::uint64_t over_ceiling = 0;
  std::uint64_t moves = 0;
};

class judge {
 public:
  static constexpr std::uint64_t evidence_tag = 0x102;

  enum class manner {
    prompt,         ///< A source is at its newest believed time, until that has misled it. Then it turns firm.
    follows_clock,  ///< The same, and in silence the value runs on with processing time.
    firm            ///< A source is at its majority's time, which not even a slightly fast clock can move.
  };

  judge(const judge_rules& rules, manner how) noexcept
      : rules_(rules), manner_(how), is_firm_(how == manner::firm), sources_(rules.idle_after) {}

  const judge_rules& rules() const noexcept { return rules_; }
  void set_room_for_doubt(std::size_t events) noexcept { rules_.room_for_doubt = events; }
  source_set& sources() noexcept { return sources_; }
  const source_set& sources() const noexcept { return sources_; }
  const judge_counts& counts() const noexcept { return counts_; }
  const forward_line& line_of(source_id source) const noexcept { return lines_.empty() ? whole_ : lines_[source]; }

  SERIATE_INLINE ticks value() const noexcept {
    return unhindered_ && !is_firm_ ? greater(value_, sub_ticks(whole_.newest(), rules_.delay)) : value_;
  }

  /// The newest time believed of any source.
  ticks newest() const noexcept { return greater(newest_, whole_.newest()); }

  /// Whether events have been behind the line for longer than one device's backlog would be.
  bool stepped_back() const noexcept {
    return whole_.behind() == forward_line::overwhelming ||
           (whole_.behind() >= ballot::capacity && clock_.quiet() >= greater<ticks>(rules_.idle_after, 1));
  }

  /// If it throws, nothing has changed.
  source_id add_source() {
    const source_id source = sources_.next_id();
    const std::size_t count = greater(source + 1, sources_.size());
    if (count > 1 && count > lines_.capacity()) lines_.reserve(2 * count);
    update();
    sources_.add();
    if (count > 1) {
      if (lines_.empty()) lines_.push_back(whole_);
      lines_.resize(count);
      lines_[source] = {};
    }
    lived_ = 0;
    update();
    return source;
  }

  /// How many times may be passed before one has to be observed.
  std::size_t times_before_vote() const noexcept { return unhindered_ ? whole_.times_before_vote() : 0; }

  /// `try_pass` for some of those at once.
  SERIATE_INLINE bool try_pass_many(std::size_t count, ticks newest, ticks last) noexcept {
    if (!whole_.try_pass(newest, count)) return false;
    clock_.note_belief(last);
    return true;
  }

  /// The short way for the only source. Returns false, with nothing done, if the time needs `observe`.
  SERIATE_INLINE bool try_pass(ticks time) noexcept { return unhindered_ && try_pass_many(1, time, time); }

  /// The same for a prompt judge, which must see every time that its value has made late.
  SERIATE_INLINE bool try_pass_promptly(ticks time) noexcept {
    return (is_firm_ || sub_ticks(whole_.newest(), time) <= rules_.delay) && try_pass(time);
  }

  /// Returns whether the time is believed.
  SERIATE_NOINLINE bool observe(source_id source, ticks time) noexcept {
    sources_.set_status(source, source_status::reading);
    clock_.note_arrival();
    if (!is_firm_ && was_misled(line_of(source), time)) turn_firm();
    const bool live = sources_.was_live();
    const ticks head = whole_.newest();
    const ticks doubt_from = whole_.doubt_from();
    newest_ = greater(newest_, head);  // The whole line may go back.
    bool moved = whole_.observe(time, rules_,
                                {.is_live = live,
                                 .has_kept_coming = clock_.has_kept_coming(),
                                 .may_go_back = live && !lines_.empty() && !rules_.trusts_clocks()});
    if (whole_.exists() && whole_.doubt_from() != doubt_from) clock_.end_doubt();
    const bool whole_believes = whole_.exists() && time <= whole_.newest();
    whole_believes ? clock_.note_belief(time) : clock_.note_doubt(time, rules_);
    if (!lines_.empty()) {
      forward_line& own = lines_[source];
      // Other sources explain a time near theirs, but one that is far ahead does not vouch for all before it.
      if (whole_believes && add_ticks(time, rules_.delay) >= head) own.believe(time);
      moved = own.observe(time, rules_, {});
      place(source);
    }
    update();
    unhindered_ = lines_.empty() && whole_.exists();
    const bool believed = line_of(source).exists() && time <= line_of(source).newest();
    counts_.moves += moved ? 1 : 0;
    counts_.doubted += !believed && line_of(source).exists() ? 1 : 0;
    return believed;
  }

  /// Returns whether a time that is about to be observed is within its ceiling. The ceiling explains a step that is no
  /// longer than its own; the first explains a time within the delay of it.
  bool admits(source_id source, ticks time, ticks ceiling) noexcept {
    if (time > ceiling) {
      ++counts_.over_ceiling;
      set_status(source, source_status::reading);
      return false;
    }
    const ticks rise = sub_ticks(ceiling, ceiling_);
    const bool is_near = ceiling - time <= rules_.delay;
    const bool keeps_step = ceiling_ != 0 && line_of(source).exists() &&
                            time <= add_ticks(line_of(source).newest(), add_ticks(rise, rules_.delay));
    if (rise > rules_.delay && (is_near || keeps_step)) {
      whole_.vouch_for(time, rules_);
      if (!lines_.empty()) lines_[source].vouch_for(time, rules_);
    }
    ceiling_ = greater(ceiling_, ceiling);
    return true;
  }

  void caught_up(source_id source) noexcept {
    if (sources_.is_reading(source)) set_status(source, source_status::caught_up);
  }

  void fell_behind(source_id source) noexcept {
    sources_.fell_behind(source);
    lived_ = 0;
    update();
  }

  void finish(source_id source) noexcept { set_status(source, source_status::finished); }

  void tick(processing_time now) noexcept {
    update();
    const auto passed = sources_.tick(now, [](source_id /*idle*/) {});
    lived_ = add_ticks(lived_, passed.live ? passed.elapsed : 0);
    clock_.tick(whole_, passed, sources_.was_live(), rules_);
    update();
  }

  /// How long after the last tick another could take the value past `time`; `last_tick` if only input can.
  ticks until_past(ticks time) const noexcept {
    if (clock_.has_news()) return 0;
    const ticks change = sources_.until_change();
    if (!sources_.all_caught_up()) return change;
    ticks wait = clock_.until_belief(whole_, rules_);
    if (whole_.exists() && time <= whole_.newest()) {
      const ticks goal = add_ticks(add_ticks(time, 1), live_clock::wait(rules_));
      const ticks missing = sub_ticks(goal, lesser(clock_.believed().reading_for(time), latest_reading()));
      wait = lesser(wait, greater(in_processing_time(missing, rules_.unit), sub_ticks(rules_.idle_after, lived_)));
    }
    return lesser(wait, change);
  }

  /// Forgets all times. The sources stay.
  void forget() noexcept {
    whole_ = {};
    for (source_id source = 0; source < lines_.size(); ++source) {
      lines_[source] = {};
      place(source);
    }
    clock_ = {};
    value_ = newest_ = ceiling_ = 0;
    unhindered_ = false;
    update();
  }

  // Restoring: `append_source` for each source, then `resume` or `fields`, then `restored`.

  void append_source() {
    sources_.append();
    lines_.resize(sources_.size() > 1 ? sources_.size() : 0);
  }

  /// Takes up a source's time with no evidence.
  void resume(source_id source, ticks time) noexcept {
    if (!lines_.empty()) lines_[source].resume(time, rules_);
    if (time >= whole_.newest()) whole_.resume(time, rules_);
    clock_.resume(whole_, rules_);
  }

  void resume_doubt(source_id source, ticks time) noexcept {
    whole_.resume_doubt(time);
    if (!lines_.empty()) lines_[source].resume_doubt(time);
  }

  /// How long all sources have been idle.
  std::optional<ticks> silence() const noexcept {
    if (!whole_.exists() || sources_.any_holding() || !sources_.any_idle()) return std::nullopt;
    return sub_ticks(clock_.quiet(), rules_.idle_after);
  }

  void resume_silence(ticks lasted) noexcept {
    lived_ = add_ticks(rules_.idle_after, lasted);
    clock_.resume_quiet(lived_);
  }

  void restored(ticks value, ticks newest) noexcept {
    value_ = value;
    newest_ = newest;
    for (source_id source = 0; source < lines_.size(); ++source) place(source);
    if (lines_.empty() && sources_.size() != 0) place(0);
  }

  static void fields(auto& self, auto& io) {
    source_set::fields(self.sources_, io);
    forward_line::fields(self.whole_, io);
    for (auto& each : self.lines_) forward_line::fields(each, io);
    live_clock::fields(self.clock_, io);
    io(self.ceiling_, self.lived_, self.is_firm_);
    io(self.counts_.doubted, self.counts_.over_ceiling, self.counts_.moves);
  }

 private:
  ticks position(const line& of) const noexcept { return is_firm_ ? of.firm() : of.newest(); }

  /// Whether `time` is in its place by the majority, but late by the newest time: a clock may be slightly fast. A
  /// `max_jump` says how far the newest is to be trusted.
  bool was_misled(const line& of, ticks time) const noexcept {
    const ticks latest = add_ticks(time, rules_.delay);
    return !rules_.max_jump && of.exists() && latest >= of.firm() && latest < of.newest();
  }

  /// O(sources), once.
  void turn_firm() noexcept {
    update();
    is_firm_ = true;
    for (source_id source = 0; source < lines_.size(); ++source) place(source);
  }

  void place(source_id source) noexcept {
    sources_.place(source, position(line_of(source)));
    newest_ = greater(newest_, line_of(source).newest());
  }

  void set_status(source_id source, source_status status) noexcept {
    update();
    sources_.set_status(source, status);
    update();
  }

  /// A clock that is slightly fast is believed, but its events wait for the present.
  ticks latest_reading() const noexcept { return is_firm_ ? clock_.present_time() : last_tick; }

  ticks by_the_sources() const noexcept {
    const ticks whole = position(whole_);
    if (!sources_.any_holding())
      return sub_ticks(sources_.any_idle() ? whole : greater(whole, finished()), rules_.delay);
    // The sources that are not idle may be the few with wrong clocks.
    const bool checked = sources_.any_idle() && sources_.was_live() && whole_.exists();
    return sub_ticks(checked ? lesser(sources_.slowest(), whole) : sources_.slowest(), rules_.delay);
  }

  ticks finished() const noexcept { return is_firm_ ? 0 : newest_; }

  ticks by_the_clock() const noexcept {
    if (!whole_.exists() || !sources_.was_live() || !sources_.all_caught_up() || lived_ < rules_.idle_after) return 0;
    if (clock_.has_news()) return 0;
    const ticks wait = live_clock::wait(rules_);
    const ticks ripe = lesser(clock_.believed().ripe_until(wait), sub_ticks(latest_reading(), wait));
    const bool runs_on = manner_ == manner::follows_clock && !sources_.any_holding();
    return runs_on ? greater(ripe, sub_ticks(clock_.believed().reading_for(whole_.newest()), wait)) : ripe;
  }

  /// Moves the value to where the sources and the clock now put it. Every change but `try_pass` ends here.
  void update() noexcept {
    unhindered_ = false;
    if (lines_.empty() && sources_.size() != 0) place(0);
    value_ = greater(value_, greater(by_the_sources(), by_the_clock()));
  }

  bool unhindered_ = false;  // there is one source, it is reading, and it has a line
  live_clock clock_;
  ticks value_ = 0;
  forward_line whole_;
  judge_rules rules_;
  manner manner_;
  bool is_firm_;
  std::vector<forward_line> lines_;  // empty while there is one source, whose line is the whole's
  source_set sources_;
  judge_counts counts_;
  ticks newest_ = 0;
  ticks ceiling_ = 0;  // the highest so far
  ticks lived_ = 0;    // processing time spent live, since a source was added or fell behind
};

}  // namespace seriate::detail
