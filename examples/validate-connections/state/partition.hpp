#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <seriate/types/time.hpp>

#include "parsing/event_parser.hpp"
#include "program/relay.hpp"
#include "program/settings.hpp"
#include "state/ledger.hpp"

namespace seriate {
class checkpointer;
}

namespace validator {

struct bookmark;

/// Where a line came from. It is copied only if the line may be rejected.
struct origin {
  std::string_view name;     ///< Of the file, or of the topic and partition.
  std::uint64_t number = 0;  ///< The line's number, or the message's offset.
  std::string_view text;     ///< The whole line.
  std::size_t source = 0;    ///< Which of the partition's sources it is.
};

/// The state of one share of the clients: a Kafka partition, or all of a run's files. Lines go in; verdicts and
/// rejected lines collect in the outbox. It reads no clock, and publishes nothing: a `journal` does that.
class partition {
 public:
  /// `options` must outlive it. It streams if they have a `max_delay`; otherwise it holds everything to `end_input`.
  partition(const settings& options, std::size_t memory_limit, std::size_t source_count = 1);
  partition(const partition&) = delete;
  partition& operator=(const partition&) = delete;
  ~partition();

  /// Throws `std::runtime_error` if everything is to be held and the memory limit does not allow that.
  void take(const parsed_line& line, const origin& from);
  /// Brings into the cache what `take` will need. Done for a few dozen events in a row, the waits overlap.
  void prefetch(const event& parsed) const;
  /// Takes a line that could not be read at all.
  void reject(std::string_view cause, const origin& from);

  /// Whether a source has given all that it has for now, or else may have been cut off. Only the first lets its
  /// silence count as time, until its next event.
  void set_caught_up(bool caught_up, std::size_t source = 0);
  /// The source has ended for good.
  void finish(std::size_t source);
  [[nodiscard]] bool is_finished(std::size_t source) const;
  /// While held, nothing is judged unless the memory limit calls for it. It is not saved.
  void hold_watermark(bool held) { held_ = held; }
  /// Judges what is due, until the outbox is full. Call it every few milliseconds, whether or not lines have come.
  void tick(seriate::processing_time now) { judge_due(now); }
  /// Judges everything that is held. False if the outbox is full: have that published, and call again. A
  /// second thread empties the stream meanwhile, so until it returns true only the outbox and the tallies may be used.
  [[nodiscard]] bool end_input();

  [[nodiscard]] validator::outbox& outbox() { return ledger_.outbox; }
  [[nodiscard]] bool outbox_is_full() const;
  [[nodiscard]] const validator::tallies& tallies() const { return ledger_.tallies; }
  [[nodiscard]] std::size_t memory_limit() const { return memory_limit_; }
  [[nodiscard]] std::size_t bytes_held() const;
  [[nodiscard]] std::size_t events_held() const;
  /// Nothing until a time is believed, or if it does not stream.
  [[nodiscard]] std::optional<instant> watermark() const;
  /// The newest time of a source that is believed.
  [[nodiscard]] std::optional<instant> line(std::size_t source) const;

  /// Loads the folder's newest checkpoint, if any, into itself and `mark`, and gives what saves them there from now on.
  [[nodiscard]] std::unique_ptr<seriate::checkpointer> keep_in(
      const std::filesystem::path& folder, bookmark& mark,
      std::function<void(std::function<void()>)> run_in_background);
  /// Hands the buffer the events that wait for a batch to fill. A checkpoint has only those that it has been given.
  void push_batch();

 private:
  struct sorter;  // The library's stream, whose type is long to spell and to compile.

  /// Sessions that have left the stream, and wait to be judged.
  struct departures {
    std::vector<record> events;
    std::vector<std::pair<std::size_t, closing>> sessions;  // With their sizes.

    /// It keeps its memory, unless a long session has made that large.
    void clear() { events.capacity() > 8192 ? void(*this = {}) : (events.clear(), sessions.clear()); }
  };

  void take(const event& parsed, const origin& from);
  void reject_as_late(rejected_line line, instant time);
  auto copying_to(departures& into);
  void judge(const departures& some);
  void begin_flush();
  void fit_capacity();
  void judge_due(std::optional<seriate::processing_time> now);
  void refuse_if_over_limit(std::size_t bytes) const;

  const settings& options_;
  std::size_t memory_limit_;
  std::size_t capacity_ = SIZE_MAX;  // Of the buffer, in bytes.
  std::unique_ptr<sorter> events_;
  ledger ledger_;
  bool held_ = false;

  std::vector<record> batch_;
  std::size_t batch_bytes_ = 0;  // With its names.
  std::size_t batch_source_ = 0;
  std::map<std::uint32_t, rejected_line> may_be_late_;  // Of the batch, by arrival.
  instant front_ = instant::min();                      // The newest time of its source, leaving strays aside.
  instant previous_ = instant::min();
  departures due_;
  std::optional<relay<departures>> flush_;  // It is last, so that its thread ends first.
};

}  // namespace validator
