#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <seriate/row_table.hpp>

#include "judging/verdict.hpp"

namespace validator {

/// Recognises the events that were judged last, by a *mark* of eight bytes that follows from the client and the time.
/// The marks fill two halves in turn, and a half is emptied when its turn comes again.
class judged_events {
 public:
  /// With their index, the marks take up to a sixteenth of the memory limit.
  explicit judged_events(std::size_t memory_limit) : half_size_(std::min<std::size_t>(memory_limit >> 10, 1'500'000)) {}

  void add(std::uint64_t client, instant time) {
    if (halves_[turn_].size >= half_size_) {
      turn_ = 1 - turn_;
      lose(halves_[turn_].newest);
      halves_[turn_] = {};
    }
    half& into = halves_[turn_];
    if (into.size % page_size == 0) into.pages.emplace_back();
    into.pages.edit(into.size / page_size)[into.size % page_size] = mark_of(client, time);
    ++into.size;
    into.newest = std::max(into.newest, time);
  }

  [[nodiscard]] bool contains(std::uint64_t client, instant time) const {
    return std::ranges::any_of(halves_, [&](const half& each) {
      for (auto& at = each.indexed; at < each.size; ++at) each.index.insert(each.pages[at / page_size][at % page_size]);
      return each.index.contains(mark_of(client, time));
    });
  }

  /// Events up to this time may have been judged, though they have no mark.
  [[nodiscard]] instant lost_until() const { return lost_until_; }
  void lose(instant until) { lost_until_ = std::max(lost_until_, until); }

  void serialize(auto& archive, unsigned /*version*/) { archive& halves_[0] & halves_[1] & turn_ & lost_until_; }

 private:
  static constexpr std::size_t page_size = 64;

  struct half {
    seriate::row_table<std::array<std::uint64_t, page_size>> pages;  // A checkpoint writes only the new ones.
    std::size_t size = 0;
    instant newest = instant::min();
    // Most streams never ask, so the index is only filled when one does.
    mutable boost::unordered_flat_set<std::uint64_t> index;
    mutable std::size_t indexed = 0;

    void serialize(auto& archive, unsigned /*version*/) { archive & pages & size & newest; }
  };

  /// The factor scatters clients whose numbers are close, so that no likely span of time makes up their difference.
  static std::uint64_t mark_of(std::uint64_t client, instant time) {
    return client * 0x9e37'79b9'7f4a'7c15 + static_cast<std::uint64_t>(time.time_since_epoch().count());
  }

  std::size_t half_size_;
  std::array<half, 2> halves_;
  std::size_t turn_ = 0;
  instant lost_until_ = instant::min();
};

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
