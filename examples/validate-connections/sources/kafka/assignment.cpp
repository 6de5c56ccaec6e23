#include "sources/kafka/assignment.hpp"

#include <fmt/format.h>

#include "html/format.hpp"
#include "program/log.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

/// Enough to repay bringing the partition's state into the cache, and still only milliseconds of work.
constexpr std::size_t messages_in_a_turn = 16'384;
constexpr auto between_questions = 500ms;
/// Time for a worker that has lost a partition to hear so from the group.
constexpr auto before_claiming_again = 2s;
/// More than an event takes with a client of its own, so that waiting for a backlog never reaches the memory limit.
constexpr std::size_t generous_event_bytes = 512;

}  // namespace

assignment::assignment(workbench& shared, kafka::partition_id id, std::size_t memory_limit)
    : shared_{shared},
      id_{id},
      memory_limit_{memory_limit},
      queue_{shared.member, id},
      contact_{shared.options.kafka.outage_grace.value_or(shared.options.max_delay.value_or(duration{}))} {
  if (shared.folder) folder_ = *shared.folder / queue_.name();
  queue_.go_to(recover(), true);
  if (position().next) contact_.note_trouble(shared.started);  // this worker can't know of any before it started
}

kafka::place assignment::recover() {
  const std::optional<input_cursor> cursor = claim_.emplace(*this, shared_).journal.recover();
  kafka::place saved;
  if (cursor && !cursor->sources.empty()) {
    const input::position& numbers = cursor->sources.front();
    saved = {.next = static_cast<kafka::offset>(numbers.offset), .digest = numbers.digest};
    if (numbers.line != 0) saved.last = static_cast<kafka::offset>(numbers.line - 1);
    events_.times.previous = numbers.last_time;
  }
  log(fmt::format("{}: assigned, from {}, with {} of memory", queue_.name(),
                  saved.next ? fmt::format("offset {}", *saved.next) : "the earliest offset",
                  html::format_bytes(static_cast<double>(memory_limit_))));
  return saved;
}

void assignment::set_memory_limit(std::size_t bytes) {
  if (std::exchange(memory_limit_, bytes) != bytes) claim_.reset();
}

std::size_t assignment::work() {
  // A process that saved first may have been a frozen one that woke, and that the group has long replaced by this one.
  // So for as long as the group leaves the partition here, go on from whatever was saved last.
  if (!claim_ && clock::now() >= next_claim_) queue_.go_to(recover());
  if (!claim_ || !claim_->journal.publish()) return 0;  // while a sink is down, the messages stay in Kafka

  const std::size_t count = read();
  const auto now = clock::now();
  // Before 2.2, librdkafka sleeps for up to a second once all queues are full, unless it has a request to send.
  if (!answer_.valid() && (count >= kafka::consumer::prefetched_messages || now >= asked_ + between_questions)) {
    asked_ = now;
    answer_ = queue_.ask_for_end();
  }
  // Merely being behind is no trouble, and the clock stands still meanwhile.
  if (contact_.caught_up() || contact_.recovering()) claim_->state.set_caught_up(contact_.caught_up());
  claim_->state.tick(contact_.clock());
  if (!claim_->journal.due(now)) return count;
  if (claim_->journal.checkpoint(cursor())) {
    saved_ = position().next;
  } else {
    log(queue_.name() + ": another process has saved a newer checkpoint, so this one drops its state");
    claim_.reset();
    next_claim_ = now + before_claiming_again;
  }
  return count;
}

bool assignment::wind_up() {
  if (!claim_) return true;
  const bool published = claim_->journal.settle(cursor());
  if (published && !claim_->journal.is_superseded()) saved_ = position().next;
  return published;
}

std::size_t assignment::read() try {
  std::size_t count = 0;
  for (auto now = clock::now(); count < messages_in_a_turn;) {
    keep_in_contact(now);
    const std::size_t more = queue_.read([this](auto... message) { take(message...); });
    count += more;
    now = clock::now();
    if (more == 0 || claim_->journal.due(now)) break;
  }
  return count;
} catch (const kafka::place_gone& problem) {
  throw std::runtime_error{fmt::format("{}. To accept the loss and go on from the earliest offset, {}", problem.what(),
                                       folder_ ? "remove " + folder_->string() : "start again")};
}

void assignment::take(kafka::offset offset, std::string_view key, std::string_view value) {
  const origin from{.name = queue_.name(), .number = static_cast<std::uint64_t>(offset), .text = value};
  partition& held = claim_->state;
  if (!shared_.messages.parse(value)) {
    held.reject(shared_.messages.problem(), from);
    return;
  }
  parsed_line line;
  events_.parse(shared_.messages.values(), line);
  if (!shared_.options.kafka.check_keys || line.is != parsed_line::kind::event) {
    held.take(line, from);
    return;
  }
  const std::string_view objection = shared_.keys.objection(line.event, key, id_, shared_.partition_count);
  objection.empty() ? held.take(line, from) : held.reject(objection, from);
}

void assignment::keep_in_contact(seriate::processing_time now) {
  auto trouble = shared_.topic.last_trouble(id_);
  std::optional<kafka::offset> end;
  if (answer_.valid() && answer_.wait_for(0s) == std::future_status::ready) {
    end = answer_.get();
    if (!end || end < contact_.end()) trouble = now;
  }
  if (contact_.note_trouble(trouble)) queue_.check_place();
  if (end) contact_.hear(asked_, *end, position().next);
  if (claim_->state.events_held() > memory_limit_ / generous_event_bytes) contact_.stop_recovering();
  claim_->state.hold_watermark(contact_.recovering());
}

input_cursor assignment::cursor() const {
  input_cursor cursor;
  if (const auto& [next, last, digest] = position(); next) {
    cursor.sources.push_back({.offset = static_cast<std::uint64_t>(*next),
                              .line = static_cast<std::uint64_t>(last.value_or(-1) + 1),
                              .digest = digest,
                              .last_time = events_.times.previous});
  }
  return cursor;
}

std::optional<std::uint64_t> assignment::lag() const {
  if (!contact_.end() || !position().next) return std::nullopt;
  return static_cast<std::uint64_t>(std::max<kafka::offset>(*contact_.end() - *position().next, 0));
}

}  // namespace validator
