// Streams as they really come, with default options: wrong clocks, stalls and sparse traffic.
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "story.hpp"

namespace rig {
namespace {

using model::check;

struct scenario {
  std::string name;
  story told;
  bool live = true;
  bool replay = true;
  bool ordered_live = true;  // whether one order for the whole stream can be asked for
  bool ordered_replay = true;
  span stall = forever;  // the sessions that are open at this moment may be cut there

  bool suits(kind type, loop style) const {
    if (type == kind::plain_sessions) return style == loop::replay ? replay : live;
    if (type == kind::bare_ordered && style == loop::on_demand) return false;
    return style == loop::replay ? ordered_replay : ordered_live;
  }
};

class catalogue {
 public:
  catalogue(model::trial& dice, const settings& chosen) : dice_(dice), chosen_(chosen) {
    add("plain");
    add("a session every ten gaps", 10 * gap_, 10 * length_);
    add_wrong_clocks();
    add_silences();
    add_sources();
    for (scenario& each : all) each.told.sort();
  }

  std::vector<scenario> all;

 private:
  scenario& add(std::string name, span between, span until) {
    scenario& added = all.emplace_back(scenario{std::move(name), story(dice_, chosen_)});
    added.told.sessions(between, 0s, until);
    return added;
  }
  scenario& add(std::string name) { return add(std::move(name), gap_ / 30, length_); }

  /// A new device every `period`.
  void devices(scenario& to, span period, int count, span spacing, span error, span arrival_spacing,
               seriate::source_id source = 0) const {
    for (span at = 5 * gap_; at < length_; at += period)
      to.told.device(at, count, spacing, error, arrival_spacing, source);
  }

  void add_wrong_clocks() {
    add("the first event is a year ahead").told.device(-1ms, 1, 0s, 8760h, 0s);
    devices(add("a device is nine delays fast", gap_ / 300, length_), gap_ / 2, 5, second_, 9 * chosen_.delay, second_);
    devices(add("a device is a day fast"), gap_ / 2, 5, second_, 24h, second_);
    devices(add("a fast device sends 200 events at once"), 10 * gap_, 200, 1ms, 24h, 0s);
    devices(add("a device is 39 days slow"), gap_ / 6, 5, second_, -39 * 24h, second_);
    devices(add("a device uploads ten gaps of backlog"), 10 * gap_, 600, second_, -10 * gap_, 0s);
    story& told = add("a sixth of the events count from 1970").told;
    for (span at = -1ms; at < length_; at += 10 * second_)
      told.device(at, 5, 2 * second_, instant{} - epoch, 2 * second_);
  }

  void add_silences() {
    const span stall = length_ / 2;
    add("a replay is paused, and goes on").stall = stall;
    for (arrival& each : all.back().told.arrivals) {
      each.honest = each.at < stall || each.at > stall + chosen_.delay;
      each.at += each.at >= stall ? 10 * gap_ : 0s;
    }
    add("an outage upstream, then its backlog").stall = stall;
    all.back().told.sort();
    for (arrival& each : all.back().told.arrivals) {
      each.honest = each.at < stall || each.at > stall + chosen_.delay;
      const span end = stall + 10 * gap_;
      if (each.at >= stall && each.at < end) each.at = end + (each.at - end) / 200;
    }
    add("a quiet night").told.sessions(gap_ / 30, 4 * length_, 5 * length_);
    story& told = add("a stray, then a quiet night").told;
    told.device(length_ + 8 * gap_, 1, 0s, 8760h, 0s);
    told.sessions(gap_ / 30, 4 * length_, 5 * length_);

    scenario& again = add("the recording starts again");
    again.ordered_live = again.ordered_replay = false;
    const std::size_t first_time = again.told.arrivals.size();
    again.told.sessions(gap_ / 30, 0s, length_);
    for (arrival& each : std::span(again.told.arrivals).subspan(first_time)) each.at += length_ + 8 * gap_;
  }

  void add_sources() {
    scenario& many = add("271 partitions, nearly silent", gap_ / 10, length_);
    many.told.sources = 271;
    many.replay = many.ordered_replay = false;
    for (arrival& each : many.told.arrivals) each.source = static_cast<std::size_t>(each.what.key % 271);

    scenario& slow = add("a whole source is 39 days slow");
    slow.told.sources = 2;
    slow.replay = slow.ordered_replay = false;
    devices(slow, gap_ / 6, 5, second_, -39 * 24h, second_, 1);

    scenario& files = add("two files with the same keys, one read ahead");
    files.told.sources = 2;
    files.live = files.ordered_live = false;
    for (arrival& each : files.told.arrivals) {
      each.source = static_cast<std::size_t>(each.what.id % 2);
      each.at += each.what.id % 2 * 5 * gap_;
    }
  }

  model::trial& dice_;
  settings chosen_;
  span gap_ = chosen_.gap;
  span second_ = gap_ / 60;
  span length_ = 30 * gap_;
};

/// Every session, a wrong clock's too, comes out whole and in order, in time and in little memory.
void check_sessions(const scenario& rough, const settings& chosen, const driving& how, model::trial& dice) {
  outcome got = drive(rough.told, chosen, how, dice);
  check(got.late.empty(), "nothing is refused");
  std::vector<span> arrived(rough.told.arrivals.size());
  for (const arrival& each : rough.told.arrivals) arrived[index(each.what.id)] = each.at;
  for (const auto& [key, expected] : true_sessions(rough.told, chosen)) {
    const auto is_before = [&](std::int32_t id) { return arrived[index(id)] < rough.stall; };
    const bool was_open = std::ranges::any_of(expected[0], is_before) && !std::ranges::all_of(expected[0], is_before);
    check(got.sessions[key] == expected || (was_open && how.style != loop::replay), "a session is whole");
  }
  const span longest = std::ranges::max(got.session_waits);
  check(how.style == loop::replay || longest <= chosen.gap + 2 * chosen.delay + idle_after + 2s, "the wait is bounded");
  const std::size_t fair_share = 256 + rough.told.busiest((rough.told.sources > 1 ? 9 : 4) * chosen.gap);
  check(got.peak <= fair_share, "it holds no more than a few gaps' events");
}

/// The output is in order, and no honest event is refused or kept waiting.
void check_order(const scenario& rough, const settings& chosen, const driving& how, model::trial& dice) {
  const outcome got = drive(rough.told, chosen, how, dice);
  check(std::ranges::is_sorted(got.released, {}, &event::time), "the output is in order");
  check(got.released.size() + got.late.size() == rough.told.arrivals.size(), "every event leaves");
  std::vector<bool> was_late(rough.told.arrivals.size());
  for (const event& e : got.late) was_late[index(e.id)] = true;
  for (const arrival& each : rough.told.arrivals) {
    if (!each.honest) continue;
    const auto id = index(each.what.id);
    check(!was_late[id], "no honest event is late");
    check(how.style == loop::replay || got.event_waits[id] <= 2 * chosen.delay + idle_after + 3s,
          "the wait is bounded");
  }
}

std::string first_failure(kind type, span gap, span delay) {
  return model::first_failure(1, [&](model::trial& dice) {
    const settings chosen{.type = type, .gap = gap, .delay = delay};
    const bool keyed = type == kind::plain_sessions;
    for (const scenario& rough : catalogue(dice, chosen).all) {
      for (const loop style : {loop::replay, loop::polling, loop::on_demand}) {
        if (!rough.suits(type, style)) continue;
        dice.note(rough.name, "in loop", static_cast<int>(style));
        (keyed ? check_sessions : check_order)(rough, chosen, {.style = style}, dice);
      }
    }
  });
}

class rough_streams : public testing::TestWithParam<std::pair<span, span>> {};

TEST_P(rough_streams, come_out_as_whole_sessions) {
  EXPECT_EQ(first_failure(kind::plain_sessions, GetParam().first, GetParam().second), "");
}

TEST_P(rough_streams, come_out_in_order) {
  EXPECT_EQ(first_failure(kind::ordered, GetParam().first, GetParam().second), "");
}

TEST_P(rough_streams, do_not_mislead_a_bare_watermark) {
  EXPECT_EQ(first_failure(kind::bare_ordered, GetParam().first, GetParam().second), "");
}

INSTANTIATE_TEST_SUITE_P(at, rough_streams,
                         testing::Values(std::pair(60s, 5s), std::pair(10s, 1s), std::pair(60s, 200ms),
                                         std::pair(600s, 30s)),
                         [](const auto& given) {
                           return "gap_" + std::to_string(given.param.first.count()) + "_delay_" +
                                  std::to_string(given.param.second.count());
                         });

}  // namespace
}  // namespace rig
