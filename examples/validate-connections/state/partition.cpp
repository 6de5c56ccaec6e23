// Where the service meets the library: a stream over a session buffer.
#include "state/partition.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/vector.hpp>
#include <seriate/checkpoint.hpp>
#include <seriate/seriate.hpp>

#include "checkpoints/journal.hpp"
#include "html/format.hpp"

BOOST_IS_BITWISE_SERIALIZABLE(validator::record)
BOOST_IS_BITWISE_SERIALIZABLE(validator::outbox::entry)

namespace validator {
namespace {

namespace evict = seriate::evict;

/// Enough for `push_range` to overlap its cache misses.
constexpr std::size_t batch_bytes = std::size_t{64} << 10;
/// How many sessions are judged between two looks at the outbox's size.
constexpr std::size_t sessions_a_turn = 64;

struct client_of {
  std::uint64_t operator()(const record& event) const { return event.client.bits; }
};

auto policy_for(const rules& by, std::size_t bytes) {
  return evict::any_of{evict::inactivity{by.gap}, evict::max_age{by.max_attempt}, evict::capacity{{.bytes = bytes}}};
}

auto make_buffer(const rules& by) {
  return seriate::make_session_buffer<record>(client_of{}, seriate::member<&record::time>{}, tie_order{},
                                              policy_for(by, seriate::no_limit));
}

struct first_release_timeline {
  struct source {
    instant believed, previous;
    bool finished = false;
    void serialize(auto& archive, unsigned /*version*/) { archive & believed & previous & finished; }
  };
  std::vector<source> sources;
  instant newest;
  void serialize(auto& archive, unsigned /*version*/) { archive & sources & newest; }
};

using client_stream = seriate::stream<decltype(make_buffer(std::declval<rules>()))>;

/// A stream that waits for ever holds everything to its end.
client_stream::options_type waiting(const settings& options) {
  return {.max_delay = options.max_delay.value_or(duration::max()), .trusts_clocks = !options.max_delay};
}

/// Loads a checkpoint of 0.1.0, which had a buffer and a watermark in the place of the stream.
client_stream load_first_release(const std::filesystem::path& file, const settings& options, bookmark& mark,
                                 ledger& results) {
  auto buffer = make_buffer(options.rules);
  seriate::watermark<instant> time{{.max_delay = options.max_delay.value_or(duration{})}};
  first_release_timeline unused;
  seriate::load_file(file, mark, buffer, time, unused, results);
  results.history.forget(buffer.watermark(), buffer.watermark());
  results.history.events.lose(buffer.watermark());
  return {std::move(buffer), waiting(options), time.progress()};
}

}  // namespace

struct partition::sorter : client_stream {};

partition::partition(const settings& options, std::size_t memory_limit, std::size_t source_count)
    : options_(options),
      memory_limit_(memory_limit),
      events_(new sorter{client_stream(make_buffer(options.rules), waiting(options))}),
      ledger_(options, memory_limit) {
  for (std::size_t source = 0; source < source_count; ++source) events_->add_source();
}

partition::~partition() = default;

std::size_t partition::bytes_held() const { return events_->bytes() + ledger_.names.bytes(); }

auto partition::copying_to(departures& into) {
  const instant line = events_->report().line.value_or(instant::max());
  return [this, line, &into](client_stream::buffer_type::session_type& session) {
    using enum seriate::close_reason;
    const std::span<const record> all = session.events();
    const auto decided = all.first(all.size() - (session.reason() == max_age ? ledger_.undecided(all) : 0));
    const duration offset = options_.max_delay ? events_->clock_offset(session.key()).value_or(duration{}) : duration{};
    const bool ahead = offset > duration::zero() || decided.back().time > line;
    into.events.insert(into.events.end(), decided.begin(), decided.end());
    into.sessions.emplace_back(decided.size(),
                               closing{session.reason(), session.forced_by() == capacity, ahead, offset});
    session.keep_last(all.size() - decided.size());
  };
}

void partition::judge(const departures& some) {
  for (const record& each : some.events) ledger_.names.prefetch(each.client.name());
  for (const record* next = some.events.data(); const auto& [size, how] : some.sessions) {
    ledger_.enter({std::exchange(next, next + size), size}, how);
  }
}

// The buffer and the names take up to twice their `bytes()`, and the last quarter of the limit is for verdicts. A new
// policy costs a visit to every client, so the buffer's part follows the names' in steps.
void partition::fit_capacity() {
  const std::size_t share = memory_limit_ / 8 * 3;
  const std::size_t step = share / 16;
  const std::size_t room = share - std::min(share, ledger_.names.bytes()) + 1;
  if (capacity_ <= room && room - capacity_ <= 2 * step) return;
  capacity_ = room - std::min(room - 1, step);
  events_->set_eviction(policy_for(options_.rules, capacity_));
}

// Sessions leave only here, between batches, so the history is complete whenever an event is compared with it.
void partition::judge_due(std::optional<seriate::processing_time> now) {
  push_batch();
  if (!options_.max_delay) {
    refuse_if_over_limit(2 * bytes_held());
    return;
  }
  for (bool more = true; more;) {
    fit_capacity();
    if ((held_ || outbox_is_full()) && events_->bytes() <= capacity_) break;
    const auto copy = copying_to(due_);
    more = (now ? events_->tick(*now, copy, sessions_a_turn) : events_->poll(copy, sessions_a_turn)).more;
    judge(due_);
    due_.clear();
    ledger_.history.tidy(watermark().value_or(instant::max()));
  }
}

void partition::prefetch(const event& parsed) const {
  __builtin_prefetch(parsed.ap.data());
  if (parsed.mac == no_mac) ledger_.names.prefetch(parsed.client);
}

void partition::take(const parsed_line& line, const origin& from) {
  if (line.is == parsed_line::kind::event) take(line.event, from);
  if (line.is == parsed_line::kind::malformed) reject(line.problem, from);
  if (line.is == parsed_line::kind::other_step) ledger_.tallies.note_skipped(line.problem, from.text);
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
  const bool is_stray =
      options_.max_delay && distance(front_, parsed.time) > std::max(*options_.max_delay, default_max_delay);
  if (!is_stray) front_ = std::max(front_, parsed.time);

  const bool is_mac = ledger_.reads_macs && parsed.mac != no_mac;
  const auto address = static_cast<std::uint64_t>(parsed.mac);
  const auto arrival = static_cast<std::uint32_t>(counts.events);
  const auto past = ledger_.history.reaches(parsed.time)
                        ? ledger_.history.recall(is_mac ? address : hash_of(parsed.client), parsed.time)
                        : none;
  if (past >= earlier) {
    rejected_line late{fmt::format("{}:{}", from.name, from.number), {}, std::string(from.text)};
    if (past == judged) {
      reject_as_late(std::move(late), parsed.time);
      return;
    }
    may_be_late_[arrival] = std::move(late);
  }
  ++counts.events;
  counts.with_result += parsed.has_result ? 1 : 0;
  counts.stragglers += past >= after_cut ? 1 : 0;

  const auto hold = [&](step_index step) {
    record& held = batch_.emplace_back();
    std::tie(held.time, held.client.bits, held.arrival, held.step) = std::tuple(parsed.time, address, arrival, step);
    held.ok = parsed.ok || step == ending_step;
    held.note(parsed.role, from.source);
    if (past >= after_cut) std::tie(held.after_cut, held.may_repeat) = std::pair(true, past >= may_repeat);
    if (!is_mac) held.client.bits = client_id::named + static_cast<std::uint64_t>(ledger_.names.acquire(parsed.client));
    held.ap = ledger_.names.acquire(parsed.ap);
    batch_bytes_ += sizeof held + parsed.client.size() + parsed.ap.size();
  };
  // A line may meet several steps. If it is a failure, the client never got to those after the first.
  for (step_set rest = parsed.steps; rest != 0; rest = parsed.ok ? rest & (rest - 1) : 0) {
    hold(static_cast<step_index>(std::countr_zero(rest)));
  }
  if (parsed.ends) hold(ending_step);
  ledger_.end.note(batch_.back());
  // The stream takes a batch to have come at one moment, so in sparse traffic a full one would hold verdicts up.
  const bool spans_delay = options_.max_delay && batch_.size() % 16 == 0 &&
                           distance(line(from.source).value_or(instant::min()), parsed.time) > *options_.max_delay;
  if (batch_bytes_ >= batch_bytes || spans_delay) judge_due({});
}

void partition::reject_as_late(rejected_line line, instant time) {
  ++ledger_.tallies.late;
  line.cause = fmt::format("late: its client has been judged past {} (--max-delay waits longer)", format_time(time));
  ledger_.outbox.add(std::move(line));
}

void partition::push_batch() {
  if (batch_.empty()) return;
  std::optional<std::uint32_t> refused;
  const auto on_late = [&](const record& event) {
    ledger_.names.release(event.client.name());
    ledger_.names.release(event.ap);
    if (std::exchange(refused, event.arrival) == event.arrival) return;  // Another step of the same line.
    --ledger_.tallies.events;
    reject_as_late(std::move(may_be_late_[event.arrival]), event.time);
  };
  events_->push_range(batch_source_, batch_, copying_to(due_), on_late, 0);
  batch_.clear();
  batch_bytes_ = 0;
  may_be_late_.clear();
  if (options_.max_delay) front_ = std::max(front_, line(batch_source_).value_or(front_));
}

void partition::begin_flush() {
  push_batch();
  if (!ledger_.end.is_found())
    ledger_.end.find(*events_, static_cast<std::uint32_t>(tallies().events), options_.max_delay);
  // A held run's verdicts are sorted, so they must all fit in memory. Unused room costs only address space.
  if (!options_.max_delay) outbox().reserve(events_->size());
  // The outbox may pass its size by one batch, in which each event may bring two names of 64 KiB.
  const std::size_t most = std::min(memory_limit_ >> 20, batch_bytes / sizeof(record));
  const auto fill = [this, most](departures& into) {
    into.clear();
    const auto copy = copying_to(into);
    bool more = true;
    while (more && into.events.size() <= most) more = events_->flush(copy, sessions_a_turn).more;
    return more;
  };
  // A checkpoint between two outboxes must find each session either in the stream or judged.
  flush_.emplace(fill, most >= 512 && !(options_.max_delay && options_.checkpoint_dir));
}

bool partition::end_input() {
  const std::size_t allocated = options_.max_delay ? 0 : 2 * (bytes_held() + batch_bytes_);
  if (!flush_) begin_flush();
  while (const departures* some = flush_->next()) {
    judge(*some);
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
  caught_up ? events_->caught_up(source) : events_->fell_behind(source);
}

void partition::finish(std::size_t source) {
  push_batch();
  events_->finish(source);
}

bool partition::is_finished(std::size_t source) const {
  return events_->status(source) == seriate::source_status::finished;
}

// While one outbox fills another is published. Each may have room to spare, and a copy as text.
bool partition::outbox_is_full() const {
  const std::size_t most = std::size_t{options_.checkpoint_dir ? 64U : 1U} << 20;
  return ledger_.outbox.bytes() > std::min(most, memory_limit_ / 32);
}

std::size_t partition::events_held() const { return events_->size() + batch_.size(); }

std::optional<instant> partition::line(std::size_t source) const { return events_->line(source); }

std::optional<instant> partition::watermark() const {
  return options_.max_delay && events_->report().line ? std::optional(events_->watermark()) : std::nullopt;
}

std::unique_ptr<seriate::checkpointer> partition::keep_in(
    const std::filesystem::path& folder, bookmark& mark, std::function<void(std::function<void()>)> run_in_background) {
  client_stream& events = *events_;
  const auto migrate = [&](const auto& file) { events = load_first_release(file, options_, mark, ledger_); };
  auto saver = std::make_unique<seriate::checkpointer>(
      folder, seriate::checkpoint_options{std::move(run_in_background), migrate}, mark, events, ledger_);
  ledger_.names.reindex();
  events_->visit([&](auto& /*client*/, const auto& held, const auto&... /*state*/) {
    for (const record& event : held) {
      ledger_.names.use(event.client.name());
      ledger_.names.use(event.ap);
      ledger_.end.note_held(event);
    }
  });
  // Whatever was so when it was saved, a backlog may have built up since.
  for (std::size_t source = 0; source < events.source_count(); ++source) {
    if (!is_finished(source)) set_caught_up(false, source);
  }
  return saver;
}

}  // namespace validator
