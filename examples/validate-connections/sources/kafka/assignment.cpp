#include "sources/kafka/assignment.hpp"

#include <algorithm>
#include <cctype>
#include <chrono>
#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "program/log.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

/// Enough to repay bringing the partition's state into the cache, and still only milliseconds of work.
constexpr std::size_t messages_in_a_turn = 16'384;
constexpr auto between_questions = 500ms;
constexpr auto between_commits = 1s;
/// Time for a worker that has lost a partition to hear so from the group.
constexpr auto before_claiming_again = 2s;
/// An outage can cost a worker its partitions, and the group may take this long to hand them out again.
constexpr auto longest_rebalance = 2min;
/// More than an event takes with a client of its own, so that waiting for a backlog never reaches the memory limit.
constexpr std::size_t generous_event_bytes = 512;

/// A group's name may be any text.
std::string as_file_name(std::string_view text) {
  std::string name;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || (c == '.' && !name.empty());
    name += plain ? std::string{c} : fmt::format("%{:02X}", byte);
  }
  return name;
}

}  // namespace

workbench::workbench(const run_context& context, const kafka_input& chosen)
    : run{context},
      input{chosen},
      member{chosen.cluster, chosen.topic, chosen.group},
      messages{context.options.vocabulary.fields()},
      events{context.options.vocabulary, context.options.rules.steps},
      keys{context.options.rules.gap} {}

assignment::claim::claim(const assignment& owner, const run_context& run)
    : state{run.options, owner.memory_limit_},
      journal{state, run.sinks, run.options, owner.folder_, {{"Kafka partition", owner.queue_.name()}}} {}

assignment::assignment(workbench& shared, kafka::partition_id id, std::size_t memory_limit)
    : shared_{shared},
      id_{id},
      memory_limit_{memory_limit},
      queue_{shared.member, id},
      contact_{shared.input.outage_grace},
      outages_known_until_{clock::now() - longest_rebalance} {
  if (const auto& root = shared.run.options.checkpoint_dir) {
    folder_ = *root / as_file_name(shared.input.group) / as_file_name(queue_.name());
  }
  queue_.start_at(recover());
  log(fmt::format("{}: assigned, from {}", queue_.name(),
                  position() ? fmt::format("offset {}", *position()) : "the earliest offset"));
}

std::optional<kafka::offset> assignment::recover() {
  const std::optional<input_cursor> cursor = claim_.emplace(*this, shared_.run).journal.recover();
  if (!cursor || cursor->sources.empty()) return std::nullopt;
  return static_cast<kafka::offset>(cursor->sources.front().offset);
}

std::size_t assignment::work() {
  if (!claim_ && !take_back(clock::now())) return 0;
  if (!claim_->journal.publish()) return 0;  // a sink is down, so the messages stay in Kafka

  const auto now = clock::now();
  keep_in_contact(now);
  partition& held = claim_->state;
  if (held.events_held() > memory_limit_ / generous_event_bytes) contact_.stop_recovering();
  held.hold_watermark(contact_.recovering());
  const std::size_t count = read();
  // Before 2.2, librdkafka sleeps for up to a second once all queues are full, unless it has a request to send.
  if (count >= kafka::consumer::prefetched_messages || now >= asked_ + between_questions) ask_for_end(now);
  held.set_caught_up(contact_.caught_up(position()));
  held.tick(contact_.silence_clock());
  if (claim_->journal.due(now)) checkpoint(now);
  return count;
}

bool assignment::wind_up() {
  if (!claim_) return true;
  if (!claim_->journal.publish()) return false;
  next_commit_ = {};
  checkpoint(clock::now());
  return !claim_ || claim_->journal.publish();
}

// The process that saved first may have been a frozen one that woke, and that the group has long replaced by this one.
// So for as long as the group leaves the partition here, go on from whatever was saved last.
bool assignment::take_back(seriate::processing_time now) {
  if (now < next_claim_) return false;
  next_claim_ = now + before_claiming_again;
  if (!queue_.seek(recover())) claim_.reset();
  return claim_.has_value();
}

std::size_t assignment::read() try {
  std::size_t count = 0;
  while (count < messages_in_a_turn) {
    const auto batch = queue_.read();
    if (batch.empty()) break;
    const instant wall_clock = std::chrono::system_clock::now();
    for (const kafka::message& message : batch) take(message, wall_clock);
    count += batch.size();
    if (claim_->journal.due(clock::now())) break;
  }
  return count;
} catch (const kafka::offset_gone& problem) {
  throw std::runtime_error{fmt::format(
      "{}: the events there were deleted unread, or the topic was made anew. To accept the loss and go on from the "
      "earliest offset, {}",
      problem.what(), folder_ ? "remove " + folder_->string() : "start again")};
}

void assignment::take(const kafka::message& message, instant wall_clock) {
  // The timestamp may be the producer's, so it can be as wrong as the event's own time.
  const auto latest = std::chrono::floor<std::chrono::milliseconds>(wall_clock);
  const instant sent = std::min(message.timestamp.value_or(latest), latest);
  const origin from{.name = queue_.name(),
                    .number = static_cast<std::uint64_t>(message.offset),
                    .text = message.value,
                    .ceiling = seriate::saturating_add(sent, shared_.input.clock_tolerance)};
  partition& held = claim_->state;
  if (!shared_.messages.parse(message.value)) {
    held.reject(shared_.messages.problem(), from);
    return;
  }
  parsed_line line;
  shared_.events.parse(shared_.messages.values(), line);
  const bool is_event = line.is == parsed_line::kind::event;
  const std::string_view objection =
      shared_.input.check_keys && is_event
          ? shared_.keys.objection(line.event, message.key, id_, shared_.member.partition_count())
          : std::string_view{};
  if (!objection.empty()) {
    held.reject(objection, from);
    return;
  }
  if (is_event && line.event.time > from.ceiling && !std::exchange(shared_.wrong_clock_reported, true)) {
    log(fmt::format(
        "{}:{}: the time {} is ahead of the message's, {}, and is not believed. If all are, check --timezone "
        "and --clock-tolerance. Further ones are only counted",
        from.name, from.number, format_time(line.event.time), format_time(sent)));
  }
  held.take(line, from);
}

void assignment::keep_in_contact(seriate::processing_time now) {
  if (answer_.valid() && answer_.wait_for(0s) == std::future_status::ready) {
    end_ = answer_.get();
    if (end_) {
      contact_.hear(asked_, *end_, position());
    } else {
      contact_.lose();
    }
  }
  if (shared_.member.last_outage() > outages_known_until_) contact_.lose();
  outages_known_until_ = now;
}

void assignment::ask_for_end(seriate::processing_time now) {
  if (answer_.valid()) return;
  asked_ = now;
  answer_ = queue_.ask_for_end();
}

void assignment::checkpoint(seriate::processing_time now) {
  input_cursor cursor;
  if (position()) cursor.sources.emplace_back().offset = static_cast<std::uint64_t>(*position());
  if (!claim_->journal.checkpoint(cursor)) {
    log(queue_.name() + ": another process has saved a newer checkpoint, so this one drops its state");
    claim_.reset();
    next_claim_ = now + before_claiming_again;
  } else if (now >= next_commit_ && contact_.in_touch()) {
    queue_.commit();
    next_commit_ = now + between_commits;
  }
}

std::optional<std::uint64_t> assignment::lag() const {
  if (!end_ || !position()) return std::nullopt;
  return static_cast<std::uint64_t>(std::max<kafka::offset>(*end_ - *position(), 0));
}

}  // namespace validator
