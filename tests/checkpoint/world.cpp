#include "world.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <boost/serialization/vector.hpp>

#include <seriate/seriate.hpp>

namespace {

using namespace std::chrono_literals;
using model::trial;
using seriate::member;
namespace evict = seriate::evict;

/// Stored in bulk.
struct reading {
  std::int64_t time = 0;
  std::uint32_t key = 0;
  std::uint32_t id = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & time & key & id; }
};

/// Stored field by field.
struct note {
  std::string key;
  std::int64_t time = 0;
  std::uint32_t id = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & key & time & id; }
};

struct by_id_mod_3 {
  bool operator()(const auto& a, const auto& b) const { return a.id % 3 < b.id % 3; }
};

}  // namespace

BOOST_IS_BITWISE_SERIALIZABLE(reading)

namespace {

using std::to_string;

std::string text_of(const seriate::key_state& state) {
  const auto span = [](const auto& age) { return age ? to_string(age->count()) : "-"; };
  return to_string(int{state.had_stragglers}) + to_string(int{state.evicting}) + " " + span(state.waited) + " " +
         span(state.idle);
}

std::string text_of(const seriate::progress<std::int64_t>& now) {
  return to_string(now.watermark) + " " + to_string(now.stats.pushed) + " " + to_string(now.stats.late) + " " +
         to_string(now.stats.stragglers) + " " + to_string(now.stats.delivered) + " " + to_string(now.stats.sessions);
}

/// By time, then by `id % ranks`, then by arrival.
std::string text_of_events(const auto& events, std::uint32_t ranks) {
  std::multimap<std::pair<std::int64_t, std::uint32_t>, std::uint32_t> all;
  for (const auto& event : events) all.emplace(std::pair(event.time, event.id % ranks), event.id);
  std::string text;
  for (const auto& [place, id] : all) text += " " + to_string(place.first) + "#" + to_string(id);
  return text;
}

std::string to_string(const std::string& text) { return text; }

std::string text_of_fold() { return ""; }

std::string text_of_fold(const seriate::fold_progress<std::int64_t>& folded, const std::string* state) {
  if (state == nullptr) return " after " + to_string(folded.last);
  return " " + *state + " from " + to_string(folded.first) + " to " + to_string(folded.last) + " until " +
         to_string(folded.deadline.value_or(-1)) + " " + to_string(folded.ended_by);
}

std::string text_of_keys(const auto& buffer, std::uint32_t ranks, bool keeps_recency) {
  std::vector<std::string> lines;
  buffer.visit([&](const auto& key, const auto& events, const seriate::key_state& state, const auto&... folded) {
    lines.push_back(to_string(key) + ": " + text_of(state) + text_of_events(events, ranks) + text_of_fold(folded...) +
                    "\n");
  });
  if (!keeps_recency) std::ranges::sort(lines);
  std::string text = "keys " + text_of(buffer.progress()) + "\n";
  for (const std::string& line : lines) text += line;
  return text;
}

template <class Event, class... Types>
std::string text_of_queue(const seriate::reorder_buffer<Event, Types...>& buffer, std::uint32_t ranks) {
  std::vector<Event> all;
  buffer.visit([&](std::span<const Event> events) { all.insert(all.end(), events.begin(), events.end()); });
  return "queue " + text_of(buffer.progress()) + text_of_events(all, ranks) + "\n";
}

/// A part of the caller's own, with containers inside it.
struct own_part {
  seriate::row_table<std::string> names;
  seriate::timer_wheel<std::string, std::int64_t> timers;
  std::vector<std::uint64_t> handles;  // A serial and an index for each of some timers.

  void serialize(auto& archive, unsigned /*version*/) { archive & names & timers & handles; }
};

auto make_readings() {
  return seriate::make_session_buffer<reading>(
      &reading::key, &reading::time, evict::any_of{evict::inactivity<std::int64_t>{60}, evict::max_events{30}});
}

auto make_notes() {
  return seriate::make_session_buffer<note>(
      &note::key, &note::time, by_id_mod_3{},
      evict::any_of{evict::idle{40s}, evict::max_wait{90s}, evict::capacity{evict::limits{.keys = 25}}});
}

auto make_folds() {
  return seriate::make_fold_buffer<reading, std::string>(&reading::key, &reading::time,
                                                         evict::inactivity<std::int64_t>{25});
}

const auto discard = [](auto&& /*delivered*/) {};

}  // namespace

struct world::parts {
  std::uint64_t age = 0;
  decltype(make_readings()) readings = make_readings();
  decltype(make_notes()) notes = make_notes();
  decltype(make_folds()) folds = make_folds();
  seriate::reorder_buffer<reading, member<&reading::time>> ordered;
  seriate::reorder_buffer<note, member<&note::time>, by_id_mod_3> ranked;
  own_part own;

  std::uint32_t next_id = 0;

  [[nodiscard]] std::int64_t now() const { return static_cast<std::int64_t>(age); }

  /// Mostly near now, with many ties. Some are long past, and some far in the future.
  std::int64_t some_time(trial& dice) const {
    if (dice.one_in(40)) return now() + static_cast<std::int64_t>(dice.below(2000));
    return now() - static_cast<std::int64_t>(dice.below(dice.one_in(10) ? 60 : 6));
  }

  /// Three keys are always busy, and the others come and go.
  std::uint32_t some_key(trial& dice) const {
    return static_cast<std::uint32_t>(dice.one_in(2) ? dice.below(3) : 3 + age / 4 + dice.below(30));
  }

  reading some_reading(trial& dice) { return {some_time(dice), some_key(dice), ++next_id}; }
  note some_note(trial& dice) { return {"key " + to_string(some_key(dice)), some_time(dice), ++next_id}; }

  void stir_sessions(trial& dice);
  void stir_folds(trial& dice);
  void stir_queues(trial& dice);
  void stir_own(trial& dice);
};

// Which keys or timers a work limit lets through depends on how they are held, so only the queues get one.
void world::parts::stir_sessions(trial& dice) {
  std::vector<reading> batch(static_cast<std::size_t>(dice.below(dice.one_in(50) ? 300 : 8)));
  std::ranges::generate(batch, [&] { return some_reading(dice); });
  if (dice.one_in(60)) {
    for (reading& each : batch) each.key = 1000 + each.id;  // A burst of keys, after which the table shrinks.
  }
  readings.push_range(batch, discard);
  if (dice.one_in(3)) {
    readings.advance(now() - 10, [&](auto& session) {
      if (session.events().size() > 2 && session.events().front().id % 4 == 0) session.keep_last(2);
    });
  }
  if (dice.one_in(20)) readings.close(some_key(dice), discard);
  if (dice.one_in(400)) readings.flush(discard);
  if (dice.one_in(300)) readings.shrink_to_fit();

  for (auto left = dice.below(4); left > 0; --left) std::ignore = notes.push(some_note(dice));
  // The first tick after a start adds no time, so each starts with one that adds none anyway.
  const seriate::processing_time clock{std::chrono::seconds(age)};
  notes.tick(clock - 1s, discard);
  notes.tick(clock, discard);
  if (dice.one_in(2)) std::ignore = notes.push(some_note(dice));
}

void world::parts::stir_folds(trial& dice) {
  for (auto left = dice.below(8); left > 0; --left) std::ignore = folds.push(some_reading(dice));
  const auto on_event = [](std::uint32_t /*key*/, std::string& state, const reading& event, auto& control) {
    state = state.substr(state.size() / 8) + static_cast<char>('a' + event.id % 26);
    if (event.id % 11 == 0) control.set_deadline(event.time + 7);
    if (event.id % 37 == 0) control.finish();
  };
  if (dice.one_in(2)) folds.advance(now() - 20, on_event, discard);
  if (dice.one_in(30)) folds.erase(some_key(dice));
}

void world::parts::stir_queues(trial& dice) {
  const auto stir = [&](auto& queue, auto make) {
    for (auto left = dice.below(6); left > 0; --left) std::ignore = queue.push(make());
    // A limit also bounds other work, so the call is repeated until it has delivered so many.
    const auto deliver = [&](std::size_t most, auto call) {
      for (seriate::delivery done{0, true}; most != 0 && done.more;) {
        const std::size_t before = queue.size();
        done = call(most);
        most -= before - queue.size();
      }
    };
    const auto limit = static_cast<std::size_t>(1 + dice.below(20));
    if (dice.one_in(2)) deliver(limit, [&](std::size_t most) { return queue.advance(now() - 40, discard, most); });
    if (dice.one_in(80)) deliver(10 * limit, [&](std::size_t most) { return queue.flush(discard, most); });
    if (dice.one_in(300)) queue.shrink_to_fit();
  };
  stir(ordered, [&] { return some_reading(dice); });
  stir(ranked, [&] { return some_note(dice); });
}

void world::parts::stir_own(trial& dice) {
  const std::string text(static_cast<std::size_t>(dice.below(40)), static_cast<char>('a' + dice.below(26)));
  if (own.names.size() < 60) own.names.emplace_back(text);
  // The first rows never change, and have to be moved out of the files that they would keep.
  if (own.names.size() > 30) own.names.edit(30 + static_cast<std::size_t>(dice.below(own.names.size() - 30))) = text;
  while (!own.names.empty() && dice.one_in(8)) own.names.pop_back();
  if (dice.one_in(500)) own.names.clear();

  const seriate::timer_handle added = own.timers.schedule(some_time(dice) + 30, text);
  own.handles.resize(20);
  const auto at = static_cast<std::size_t>(2 * dice.below(10));
  const seriate::timer_handle kept{own.handles[at], static_cast<std::uint32_t>(own.handles[at + 1])};
  if (dice.one_in(3)) own.timers.cancel(kept);
  if (dice.one_in(2)) own.timers.reschedule(kept, some_time(dice) + 50);
  if (dice.one_in(2)) std::tie(own.handles[at], own.handles[at + 1]) = std::pair(added.serial, added.index);
  if (dice.one_in(2)) own.timers.advance(now(), discard);
  if (dice.one_in(300)) own.timers.flush(discard);
}

seriate::detail::checkpoint::tuning world::small_sizes() {
  return {.step_items = 40,
          .step_bytes = 2000,
          .block_bytes = 1200,
          .chunk_bytes = 2500,
          .sync_bytes = 8000,
          .backlog_bytes = 20'000,
          .smallest_file = 8000,
          .most_files = 12,
          .large_table = 20,
          .long_key = 6};
}

world::world() : parts_(std::make_unique<parts>()) {}
world::~world() = default;

void world::open(const setting& where, const seriate::checkpoint_options& options) {
  parts& all = *parts_;
  saver_ = std::make_unique<seriate::checkpointer>(where, options, all.age, all.next_id, all.readings, all.notes,
                                                   all.folds, all.ordered, all.ranked, all.own);
}

seriate::checkpointer& world::saver() { return *saver_; }
std::uint64_t world::age() const { return parts_->age; }

void world::stir(std::uint64_t seed) {
  trial dice(seed << 32 | ++parts_->age, nullptr);
  parts_->stir_sessions(dice);
  parts_->stir_folds(dice);
  parts_->stir_queues(dice);
  parts_->stir_own(dice);
}

std::string world::describe() const {
  const parts& all = *parts_;
  std::string text = "age " + to_string(all.age) + " " + to_string(all.next_id) + "\n";
  text += text_of_keys(all.readings, 1, false) + text_of_keys(all.notes, 3, true) + text_of_keys(all.folds, 1, false);
  text += text_of_queue(all.ordered, 1) + text_of_queue(all.ranked, 3);
  for (std::size_t index = 0; index < all.own.names.size(); ++index) text += all.own.names[index] + ",";

  // A new timer's index depends on how the wheel is held. The kept handles show that an old one's stays.
  std::vector<std::string> timers;
  all.own.timers.visit([&](seriate::timer_handle handle, std::int64_t deadline, const std::string& payload) {
    timers.push_back("\n" + to_string(handle.serial) + " " + to_string(deadline) + " " + payload);
  });
  std::ranges::sort(timers);
  for (const std::string& timer : timers) text += timer;
  text +=
      "\n" + to_string(all.own.timers.progress().now) + " " + to_string(all.own.timers.progress().next_serial) + " ";
  for (std::size_t at = 0; at < all.own.handles.size(); at += 2) {
    text +=
        all.own.timers.contains({all.own.handles[at], static_cast<std::uint32_t>(all.own.handles[at + 1])}) ? 'y' : 'n';
  }
  return text + "\n";
}
