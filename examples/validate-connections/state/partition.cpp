// Where the validator meets the library: a watermark, a session buffer, and a snapshot of both.
#include "state/partition.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <boost/serialization/array.hpp>
#include <boost/serialization/map.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/vector.hpp>
#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

#include "html/format.hpp"
#include "program/log.hpp"
#include "state/ledger.hpp"

BOOST_IS_BITWISE_SERIALIZABLE(validator::record)
BOOST_IS_BITWISE_SERIALIZABLE(validator::outbox::entry)

namespace validator {
namespace {

namespace evict = seriate::evict;

/// Enough for `push_range` to overlap its cache misses.
constexpr std::size_t batch_size = 512;

/// A time up to this far over its ceiling counts as the ceiling, or a site whose clocks all run fast would never get a
/// watermark.
constexpr duration largest_clock_drift = std::chrono::minutes(10);

/// `bytes()` counts what is held. The other half of the limit is for spare capacity and for the verdicts.
constexpr std::size_t buffer_share_of(std::size_t memory_limit) { return std::max<std::size_t>(memory_limit / 2, 1); }

struct client_of {
  std::uint64_t operator()(const record& event) const { return event.client.bits(); }
};

auto make_buffer(const rules& limits, std::size_t bytes) {
  return seriate::make_session_buffer<record>(
      client_of{}, seriate::member<&record::time>{}, tie_order{},
      evict::any_of{evict::inactivity{limits.gap}, evict::max_age{limits.max_attempt},
                    evict::capacity{{.bytes = bytes}}});
}

using client_buffer = decltype(make_buffer(std::declval<rules>(), 0));

/// `later - earlier`, which for times centuries apart is more than a duration holds.
duration distance(instant earlier, instant later) {
  return seriate::saturating_sub(later, earlier.time_since_epoch()).time_since_epoch();
}

/// What the lines so far have said about time.
struct timeline {
  struct source {
    instant believed = instant::min();  ///< The newest time that did not look like a wrong clock's.
    instant previous = instant::min();
    bool finished = false;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & believed & previous & finished;
    }
  };

  std::vector<source> sources;
  instant newest = instant::min();

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & sources & newest;
  }
};

}  // namespace

class partition::state {
 public:
  state(const settings& options, std::size_t memory_limit, std::size_t source_count)
      : options_(options),
        streams_(options.max_delay.has_value()),
        memory_limit_(memory_limit),
        buffer_(make_buffer(options.rules, streams_ ? buffer_share_of(memory_limit) : seriate::no_limit)),
        mark_({.max_delay = options.max_delay.value_or(duration{})}) {
    for (std::size_t source = 0; source < source_count; ++source) mark_.add_source();
    times_.sources.resize(source_count);
    batch_.reserve(batch_size);
  }

  void take(const event& parsed, const origin& from) {
    observe(parsed.time, from);
    if (streams_ && parsed.time < due_time()) {
      take_straggler(parsed, from);
      return;
    }
    batch_.push_back(to_record(parsed));
    count(parsed);
    if (batch_.size() == batch_size) catch_up();
  }

  /// Pushes the batch, and judges the sessions that the watermark has passed.
  void catch_up() {
    buffer_.push_range(batch_, [](const record&) { throw std::logic_error("an event on time was taken for late"); });
    batch_.clear();
    if (streams_) {
      advance(due_time());
    } else if (buffer_.bytes() > buffer_share_of(memory_limit_)) {
      throw std::runtime_error(fmt::format(
          "holding the input to its end takes more than --memory-limit ({}); raise that, or stream with --max-delay",
          html::format_bytes(static_cast<double>(memory_limit_))));
    }
  }

  void end_input() {
    catch_up();
    ending_ = true;
    ledger_.outbox.reserve(buffer_.key_count());
    // Attempts that had timed out by the last event are whole. Only the others were cut off by the end.
    advance(times_.newest);
    buffer_.flush([&](auto& session) { judge_session(session, session_end::input_ended); });
    ledger_.names = {};
    if (!streams_) ledger_.outbox.sort();
  }

  void reject(std::string cause, const origin& from) {
    ledger_.outbox.add({fmt::format("{}:{}", from.name, from.number), std::move(cause), std::string(from.text)});
  }

 private:
  friend partition;

  [[nodiscard]] instant due_time() const { return held_ ? buffer_.watermark() : mark_.value(); }

  void observe(instant time, const origin& from) {
    timeline::source& source = times_.sources[from.source];
    if (const instant front = std::max(source.believed, source.previous); time < front) {
      ledger_.tallies.disorder.add(distance(time, front));
    }
    source.previous = time;
    times_.newest = std::max(times_.newest, time);

    using enum seriate::observe_result;
    const bool a_little_fast = time > from.ceiling && distance(from.ceiling, time) <= largest_clock_drift;
    const instant taken = a_little_fast ? from.ceiling : time;
    const auto result = streams_ ? mark_.observe(from.source, taken, seriate::ceiling{from.ceiling}) : believed;
    if (result == believed) source.believed = std::max(source.believed, taken);
    if (result == jumped || result == over_ceiling || (streams_ && a_little_fast)) ++ledger_.tallies.doubted;
  }

  /// The buffer decides whether an event behind the watermark is late, so it must first be up to date.
  void take_straggler(const event& parsed, const origin& from) {
    catch_up();
    record straggler = to_record(parsed);
    straggler.straggler = true;
    if (buffer_.push(straggler) == seriate::push_result::accepted) {
      count(parsed);
      ++ledger_.tallies.stragglers;
      return;
    }
    ledger_.release_names({&straggler, 1});
    ++ledger_.tallies.late;
    reject(fmt::format("late: {} is {} behind the watermark (--max-delay waits longer)", format_time(parsed.time),
                       input::roughly(distance(parsed.time, watermark_))),
           from);
  }

  record to_record(const event& parsed) {
    record made{.time = parsed.time,
                .arrival = static_cast<std::uint32_t>(ledger_.tallies.events),
                .step = parsed.step,
                .ok = parsed.ok};
    made.client =
        parsed.mac ? client_id(*parsed.mac) : client_id(ledger_.names.acquire(parsed.client, made.name_bytes));
    made.ap = ledger_.names.acquire(parsed.ap, made.name_bytes);
    return made;
  }

  void count(const event& parsed) {
    ++ledger_.tallies.events;
    ledger_.tallies.with_result += parsed.has_result ? 1 : 0;
  }

  void advance(instant time) {
    watermark_ = std::max(buffer_.watermark(), time);
    buffer_.advance(time, [&](auto& session) { judge_session(session, session_end::evicted); });
  }

  /// `if_early` is why a session would be here before its time. Its `reason()` can't tell: a client that is forced out
  /// leaves whole, and all its sessions but the last carry the reason of the rule that cut them.
  void judge_session(client_buffer::session_type& session, session_end if_early) {
    const std::span<const record> events = session.events();
    session_end end = if_early;
    if (seriate::saturating_add(events.back().time, options_.rules.gap) < watermark_) end = session_end::silence;
    if (session.reason() == seriate::close_reason::max_age) end = session_end::age;
    const std::size_t undecided = ledger_.enter(events, end, options_);
    if (undecided != 0) session.keep_last(undecided);
    if (!ending_) ledger_.release_names(events.first(events.size() - undecided));
  }

  const settings& options_;
  bool streams_;
  bool held_ = false;
  bool ending_ = false;  // The names will all go at once, which is much faster than one by one.
  std::size_t memory_limit_;
  std::vector<record> batch_;
  instant watermark_ = instant::min();  // The buffer's, which a callback may not ask it for.

  // What a checkpoint holds.
  client_buffer buffer_;
  seriate::watermark<instant> mark_;
  timeline times_;
  ledger ledger_;
};

partition::partition(const settings& options, std::size_t memory_limit, std::size_t source_count)
    : state_(std::make_unique<state>(options, memory_limit, source_count)) {}
partition::partition(partition&&) noexcept = default;
partition& partition::operator=(partition&&) noexcept = default;
partition::~partition() = default;

void partition::take(const parsed_line& line, const origin& from) {
  switch (line.is) {
    case parsed_line::kind::event:
      state_->take(line.event, from);
      break;
    case parsed_line::kind::other_step:
      ++state_->ledger_.tallies.other_steps;
      state_->ledger_.tallies.note_other_step(line.problem);
      break;
    case parsed_line::kind::malformed:
      reject(line.problem, from);
      break;
  }
}

void partition::reject(std::string_view cause, const origin& from) {
  ++state_->ledger_.tallies.malformed;
  state_->reject(std::string(cause), from);
}

void partition::set_caught_up(bool caught_up, std::size_t source) {
  if (caught_up) {
    state_->mark_.caught_up(source);
  } else {
    state_->mark_.fell_behind(source);
  }
}

void partition::finish(std::size_t source) {
  state_->mark_.finish(source);
  state_->times_.sources[source].finished = true;
}

bool partition::is_finished(std::size_t source) const { return state_->times_.sources[source].finished; }

void partition::hold_watermark(bool held) { state_->held_ = held; }

void partition::tick(seriate::processing_time now) {
  state_->mark_.tick(now);
  state_->catch_up();
}

void partition::end_input() { state_->end_input(); }

outbox& partition::outbox() { return state_->ledger_.outbox; }
const tallies& partition::tallies() const { return state_->ledger_.tallies; }
const name_table& partition::names() const { return state_->ledger_.names; }
std::size_t partition::events_held() const { return state_->buffer_.size() + state_->batch_.size(); }
instant partition::progress(std::size_t source) const { return state_->times_.sources[source].believed; }

std::optional<instant> partition::watermark() const {
  const instant value = state_->due_time();
  return state_->streams_ && value != instant::min() ? std::optional(value) : std::nullopt;
}

void partition::save(const std::filesystem::path& file, const bookmark& mark) {
  state_->catch_up();
  seriate::save_file(file, mark, state_->buffer_, state_->mark_, state_->times_, state_->ledger_);
}

bookmark partition::load(std::istream& snapshot) {
  bookmark mark;
  seriate::load(snapshot, mark, state_->buffer_, state_->mark_, state_->times_, state_->ledger_);
  state_->batch_.clear();
  // Whatever was so when it was saved, a backlog may have built up since.
  for (std::size_t source = 0; source < state_->times_.sources.size(); ++source) {
    if (!is_finished(source)) set_caught_up(false, source);
  }
  return mark;
}

}  // namespace validator
