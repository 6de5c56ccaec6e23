// Where the service meets the library: a stream over a session buffer.
#include "state/partition.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <boost/serialization/array.hpp>
#include <boost/serialization/deque.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/vector.hpp>
#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

#include "html/format.hpp"
#include "judging/verdict_json.hpp"

BOOST_IS_BITWISE_SERIALIZABLE(validator::record)
BOOST_IS_BITWISE_SERIALIZABLE(validator::outbox::entry)

namespace validator {
namespace {

namespace evict = seriate::evict;

/// Enough for `push_range` to overlap its cache misses.
constexpr std::size_t batch_bytes = 1024 * sizeof(record);
/// How many sessions are judged between two looks at the outbox's size.
constexpr std::size_t sessions_a_turn = 64;

/// The buffer allocates up to twice its `bytes()`. The last quarter of the limit is for verdicts.
constexpr std::size_t buffer_share_of(std::size_t memory_limit) { return memory_limit / 8 * 3 + 1; }

struct client_of {
  std::uint64_t operator()(const record& event) const { return event.client.bits; }
};

auto make_buffer(const settings& options, std::size_t memory_limit) {
  const std::size_t bytes = options.max_delay ? buffer_share_of(memory_limit) : seriate::no_limit;
  return seriate::make_session_buffer<record>(
      client_of{}, seriate::member<&record::time>{}, tie_order{},
      evict::any_of{evict::inactivity{options.rules.gap}, evict::max_age{options.rules.max_attempt},
                    evict::capacity{{.bytes = bytes}}});
}

/// A part of 0.1.0's checkpoints.
struct timeline {
  struct source {
    instant believed, previous;
    bool finished = false;
    void serialize(auto& archive, unsigned /*version*/) { archive & believed & previous & finished; }
  };
  std::vector<source> sources;
  instant newest;
  void serialize(auto& archive, unsigned /*version*/) { archive & sources & newest; }
};

}  // namespace

struct partition::sorter {
  decltype(make_buffer(std::declval<settings>(), 0)) events;
  seriate::watermark<instant> mark;
  timeline times;
};

partition::partition(const settings& options, std::size_t memory_limit, std::size_t source_count)
    : options_(options),
      memory_limit_(memory_limit),
      sorter_(new sorter{make_buffer(options, memory_limit),
                         seriate::watermark<instant>{{.max_delay = options.max_delay.value_or(duration{})}},
                         {}}),
      ledger_(options) {
  for (std::size_t source = 0; source < source_count; ++source) sorter_->mark.add_source();
  sorter_->times.sources.resize(source_count);
}

partition::~partition() = default;

void partition::judge_session(auto& session) {
  const std::size_t undecided = ledger_.enter(session.events(), session.reason(), sorter_->times.newest, {});
  if (undecided != 0) session.keep_last(undecided);
}

// Sessions leave only here, between batches, so the history is complete whenever an event is compared with it.
void partition::judge_due(auto deliver) {
  if (!options_.max_delay) return refuse_if_over_limit(2 * sorter_->events.bytes());
  const auto must_evict = [&] { return sorter_->events.bytes() > buffer_share_of(memory_limit_); };
  for (bool more = true; more && (must_evict() || !(held_ || outbox_is_full()));) {
    more = deliver([this](auto& session) { judge_session(session); }).more;
    ledger_.history.tidy(sorter_->times.newest);
  }
}

void partition::take(const parsed_line& line, const origin& from) {
  if (line.is == parsed_line::kind::event) return take(line.event, from);
  if (line.is == parsed_line::kind::malformed) return reject(line.problem, from);
  ++ledger_.tallies.other_steps;
  ledger_.tallies.note_other_step(line.problem);
}

void partition::reject(std::string_view cause, const origin& from) {
  ++ledger_.tallies.malformed;
  ledger_.outbox.add({fmt::format("{}:{}", from.name, from.number), std::string(cause), std::string(from.text)});
}

void partition::take(const event& parsed, const origin& from) {
  using enum history::relation;
  validator::tallies& counts = ledger_.tallies;
  if (from.source != batch_source_) {
    push_batch();
    batch_source_ = from.source;
    front_ = previous_ = line(from.source).value_or(instant::min());
  }
  const instant front = std::max(front_, std::exchange(previous_, parsed.time));
  if (parsed.time < front) counts.disorder.add(distance(parsed.time, front));
  if (!options_.max_delay || distance(front_, parsed.time) <= *options_.max_delay)
    front_ = std::max(front_, parsed.time);

  const bool is_mac = ledger_.reads_macs && parsed.mac;
  const auto address = static_cast<std::uint64_t>(parsed.mac.value_or(mac_address{}));
  const auto arrival = static_cast<std::uint32_t>(counts.events);
  const auto past = ledger_.history.reaches(parsed.time)
                        ? ledger_.history.recall(is_mac ? address : hash_of(parsed.client), parsed.time)
                        : none;
  if (past >= may_repeat) {
    rejected_line late{fmt::format("{}:{}", from.name, from.number), {}, std::string(from.text)};
    if (past == judged) return reject_as_late(std::move(late), parsed.time);
    may_be_late_[arrival] = std::move(late);
  }
  ++counts.events;
  ledger_.end.note(arrival, parsed.time);
  counts.with_result += parsed.has_result ? 1 : 0;
  counts.stragglers += past != none ? 1 : 0;

  const auto hold = [&](step_index step) {
    record& held =
        batch_.emplace_back(record{.time = parsed.time, .client = {address}, .arrival = arrival, .step = step});
    held.ok = parsed.ok || step == ending_step;
    held.after_cut = past >= after_cut;
    held.may_repeat = past >= may_repeat;
    if (!is_mac)
      held.client.bits =
          client_id::named + static_cast<std::uint64_t>(ledger_.names.acquire(parsed.client, held.name_bytes));
    held.ap = ledger_.names.acquire(parsed.ap, held.name_bytes);
    batch_bytes_ += sizeof held + held.name_bytes;
  };
  // A line may meet several steps. If it is a failure, the client never got to those after the first.
  for (step_set rest = parsed.steps; rest != 0; rest = parsed.ok ? rest & (rest - 1) : 0) {
    hold(static_cast<step_index>(std::countr_zero(rest)));
  }
  if (parsed.ends) hold(ending_step);
  if (batch_bytes_ >= batch_bytes) {
    push_batch();
    judge_due([&](auto out) { return sorter_->events.advance(sorter_->mark.value(), out, sessions_a_turn); });
  }
}

void partition::reject_as_late(rejected_line line, instant time) {
  ++ledger_.tallies.late;
  line.cause = fmt::format("late: its client has been judged past {} (--max-delay waits longer)", format_time(time));
  ledger_.outbox.add(std::move(line));
}

void partition::push_batch() {
  if (batch_.empty()) return;
  for (const record& e : batch_) {
    if (sorter_->mark.observe(batch_source_, e.time) != seriate::observe_result::believed) continue;
    instant& believed = sorter_->times.sources[batch_source_].believed;
    believed = std::max(believed, e.time);
    sorter_->times.newest = std::max(sorter_->times.newest, e.time);
  }
  std::optional<std::uint32_t> refused;
  sorter_->events.push_range(batch_, [&](const record& event) {
    ledger_.names.release(event.client.name());
    ledger_.names.release(event.ap);
    if (std::exchange(refused, event.arrival) == event.arrival) return;  // Another step of the same line.
    --ledger_.tallies.events;
    reject_as_late(std::move(may_be_late_[event.arrival]), event.time);
  });
  batch_.clear();
  batch_bytes_ = 0;
  may_be_late_.clear();
  front_ = line(batch_source_).value_or(front_);
}

void partition::tick(seriate::processing_time now) {
  push_batch();
  sorter_->mark.tick(now);
  judge_due([&](auto out) { return sorter_->events.advance(sorter_->mark.value(), out, sessions_a_turn); });
}

bool partition::end_input() {
  push_batch();
  auto& events = sorter_->events;
  if (!ledger_.end.is_found()) ledger_.end.find(events, static_cast<std::uint32_t>(tallies().events));
  // A held run's verdicts are sorted, so they must all fit in memory. Unused room costs only address space.
  const std::size_t allocated = 2 * events.bytes();
  if (!options_.max_delay) outbox().reserve(events.size());
  while (events.flush([this](auto& session) { judge_session(session); }, sessions_a_turn).more) {
    if (!options_.max_delay) refuse_if_over_limit(allocated + outbox().bytes());
    if (options_.max_delay && outbox_is_full()) return false;
  }
  ledger_.names = {};
  if (!options_.max_delay) outbox().sort();
  return true;
}

void partition::refuse_if_over_limit(std::size_t bytes) const {
  if (bytes <= memory_limit_) return;
  throw std::runtime_error(fmt::format(
      "holding the input to its end takes more than --memory-limit ({}); raise that, or stream with --max-delay",
      html::format_bytes(static_cast<double>(memory_limit_))));
}

void partition::set_caught_up(bool caught_up, std::size_t source) {
  push_batch();
  caught_up ? sorter_->mark.caught_up(source) : sorter_->mark.fell_behind(source);
}

void partition::finish(std::size_t source) {
  push_batch();
  sorter_->mark.finish(source);
  sorter_->times.sources[source].finished = true;
}

bool partition::is_finished(std::size_t source) const { return sorter_->times.sources[source].finished; }

// While one outbox fills another is published. Each may have room to spare, and a copy as text.
bool partition::outbox_is_full() const {
  const std::size_t most = std::size_t{options_.checkpoint_dir ? 64U : 1U} << 20;
  return ledger_.outbox.bytes() > std::min(most, memory_limit_ / 32);
}

std::size_t partition::events_held() const { return sorter_->events.size() + batch_.size(); }

std::optional<instant> partition::line(std::size_t source) const { return sorter_->times.sources[source].believed; }

std::optional<instant> partition::watermark() const {
  const instant value = sorter_->mark.value();
  return options_.max_delay && value != instant::min() ? std::optional(value) : std::nullopt;
}

void partition::save(const std::filesystem::path& file, const bookmark& mark) {
  push_batch();
  seriate::save_file(file, mark, sorter_->events, sorter_->mark, sorter_->times, ledger_);
}

bookmark partition::load(std::istream& snapshot) {
  bookmark mark;
  seriate::load(snapshot, mark, sorter_->events, sorter_->mark, sorter_->times, ledger_);
  ledger_.names.reindex();
  sorter_->events.visit([&](auto& /*client*/, const auto& held, const auto&... /*state*/) {
    for (const record& event : held) ledger_.names.use(event.client.name()), ledger_.names.use(event.ap);
  });
  // Whatever was so when it was saved, a backlog may have built up since.
  for (std::size_t source = 0; source < sorter_->times.sources.size(); ++source) {
    if (!is_finished(source)) set_caught_up(false, source);
  }
  return mark;
}

}  // namespace validator
