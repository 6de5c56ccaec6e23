#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "state/judged_events.hpp"

namespace validator {

/// What has been judged, as far as it takes to keep a line that comes twice from doing harm. It knows the last few
/// thousand sessions by client, and the last few million events. Of the rest it knows only the time that they reached.
///
/// Sessions from a fast clock are not forgotten until the watermark has passed them, so that they never put another
/// client in doubt.
class history {
 public:
  struct session {
    std::uint64_t client = 0;
    instant first{};
    instant last{};
    instant reach{};       ///< An event up to this time might have belonged to it.
    bool evicted = false;  ///< Its events may not all have come.
    bool ahead = false;    ///< Its clock is fast.

    void serialize(auto& archive, unsigned /*version*/) { archive & client & first & last & reach & evicted & ahead; }
  };

  /// How an event that has just come relates to them. `earlier` is before a session of its client; see `record` for the
  /// next two.
  enum class relation { none, earlier, after_cut, may_repeat, judged };

  explicit history(std::size_t memory_limit) : events(memory_limit) {}

  /// False if too many sessions are ahead to keep this one too. Either way, the caller adds its `events`.
  [[nodiscard]] bool remember(const session& judged);
  /// Forgets the older half, if there are many.
  void tidy(instant watermark);
  /// If not, `recall` would say `none` for any client.
  [[nodiscard]] bool reaches(instant time) const { return time <= reach_; }
  [[nodiscard]] relation recall(std::uint64_t client, instant time) const;

  /// Takes it that anything up to `last` may have been judged.
  void forget(instant last, instant reach);

  judged_events events;

  void serialize(auto& archive, unsigned /*version*/) {
    archive & events & sessions_ & next_tidy_ & forgotten_last_ & forgotten_reach_ & unkept_last_ & reach_;
  }

 private:
  static constexpr std::size_t usual_size = 1024;

  std::vector<session> sessions_;
  std::uint64_t next_tidy_ = 2 * usual_size;
  instant forgotten_last_ = instant::min();
  instant forgotten_reach_ = instant::min();
  instant unkept_last_ = instant::min();
  instant reach_ = instant::min();
  // From a client to its places in `sessions_`. Most streams never ask, so it is only filled when one does.
  mutable boost::unordered_flat_map<std::uint64_t, boost::container::small_vector<std::size_t, 1>> index_;
  mutable std::size_t indexed_ = 0;
};

}  // namespace validator
