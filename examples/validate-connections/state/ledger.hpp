#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <seriate/close_reason.hpp>

#include "judging/judge.hpp"
#include "program/settings.hpp"
#include "state/history.hpp"
#include "state/input_end.hpp"
#include "state/outbox.hpp"
#include "state/record.hpp"
#include "state/tallies.hpp"

namespace validator {

/// A partition's results: it judges the sessions that leave the buffer, and enters their verdicts.
class ledger {
 public:
  ledger(const settings& options, std::size_t memory_limit)
      : history(memory_limit), reads_macs(options.reads_macs()), options_(options) {}

  /// `line` is the newest believed time, and `offset` how far the client's clock is ahead of it. Returns how many of
  /// the session's last events belong to an attempt that can't be judged yet.
  std::size_t enter(std::span<const record> session, const seriate::session_outcome& why, instant line,
                    duration offset);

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
  void note_wrong_clock(std::span<const record> session, std::string_view client, duration offset);
  void judge_events(std::span<const record> session, seriate::close_reason reason, named_verdict common);
  void add_verdict(const named_verdict& judged, step_set met);
  void judge_in_arrival_order(std::span<const record> session);

  const settings& options_;
  // Of the session at hand. They are members only to keep their memory.
  std::vector<step_event> events_;
  std::vector<verdict> verdicts_;
  std::vector<record> arrivals_;
};

}  // namespace validator

BOOST_CLASS_VERSION(validator::ledger, 1)
