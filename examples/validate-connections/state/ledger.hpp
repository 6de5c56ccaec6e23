#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "judging/judge.hpp"
#include "judging/shadow.hpp"
#include "program/settings.hpp"
#include "state/name_table.hpp"
#include "state/outbox.hpp"
#include "state/tallies.hpp"

namespace validator {

/// Why a session came out of the buffer.
enum class session_end {
  silence,      ///< `gap` has passed since its last event.
  age,          ///< `max_attempt` has passed since its first; an attempt that opened later may still go on.
  input_ended,  ///< Neither has, but no more events will come.
  evicted,      ///< Neither has, but there is no memory for it.
};

/// A partition's results: it judges the sessions that leave the buffer, and enters their verdicts.
class ledger {
 public:
  /// Returns how many of the session's last events belong to an attempt that can't be judged yet.
  [[nodiscard]] std::size_t enter(std::span<const record> session, session_end end, const settings& options);
  /// Lets go of the names of one client's events.
  void release_names(std::span<const record> events);

  name_table names;
  validator::outbox outbox;
  validator::tallies tallies;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & names & outbox & tallies & evictions_reach_;
  }

 private:
  [[nodiscard]] bool may_lack_events(const judged_attempt& attempt, std::span<const record> events,
                                     session_end end) const;
  [[nodiscard]] std::string_view access_point_of(const judged_attempt& attempt, std::span<const record> session) const;
  void add_verdict(const judged_attempt& attempt, std::span<const record> session);
  void count_events(std::span<const record> session);

  /// An attempt that starts by this time may be the rest of one that was evicted.
  instant evictions_reach_ = instant::min();
  std::vector<judged_attempt> attempts_;
  shadow_judge shadow_;
};

}  // namespace validator
