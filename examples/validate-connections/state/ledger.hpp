#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <seriate/types/session.hpp>

#include "judging/judge.hpp"
#include "program/settings.hpp"
#include "state/history.hpp"
#include "state/input_end.hpp"
#include "state/outbox.hpp"
#include "state/record.hpp"
#include "state/tallies.hpp"

namespace validator {

/// How a session left the stream.
struct closing {
  seriate::close_reason reason{};
  bool evicted = false;  ///< By the memory limit.
  bool ahead = false;    ///< Of the newest believed time.
  duration offset{};     ///< How far the client's own clock is ahead, if it has one.
};

/// A partition's results: it judges the sessions that leave the buffer, and enters their verdicts.
class ledger {
 public:
  ledger(const settings& options, std::size_t memory_limit)
      : history(memory_limit), reads_macs(options.reads_macs()), options_(options) {}

  /// How many last events of a session that has reached `max_age` belong to an attempt that can't be judged yet.
  [[nodiscard]] std::size_t undecided(std::span<const record> session) const;
  void enter(std::span<const record> session, const closing& how);

  name_table names;
  validator::history history;
  validator::outbox outbox;
  validator::tallies tallies;
  bool reads_macs;  ///< It is saved, because the clients that are held must stay the same.
  input_end end;

  void serialize(auto& archive, unsigned version) {
    archive & names & outbox & tallies;
    if (version > 0) {
      archive & history & reads_macs & end;
      return;
    }
    instant evictions_reach;
    archive & evictions_reach;
    history.forget(instant::min(), evictions_reach);
    reads_macs = true;
  }

 private:
  void spell_out(std::span<const record> session, std::vector<step_event>& events) const;
  void judge_events(std::span<const record> session, seriate::close_reason reason, const named_verdict& common);
  void add_verdict(const named_verdict& judged, step_set met);
  void note_early_step(std::span<const record> session);
  void judge_in_arrival_order(std::span<const record> session);

  const settings& options_;
  // Of the session at hand. They are members only to keep their memory.
  std::vector<step_event> events_;
  std::vector<verdict> verdicts_;
  std::vector<record> arrivals_;
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::ledger, 1)
