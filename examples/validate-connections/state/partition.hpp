#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <seriate/time.hpp>

#include "checkpoints/bookmark.hpp"
#include "parsing/event_parser.hpp"
#include "program/settings.hpp"
#include "state/name_table.hpp"
#include "state/outbox.hpp"
#include "state/tallies.hpp"

namespace validator {

/// Where a line came from. Only a rejected line's origin is copied.
struct origin {
  std::string_view name;             ///< Of the file, or of the topic and partition.
  std::uint64_t number = 0;          ///< The line's number, or the message's offset.
  std::string_view text;             ///< The whole line.
  std::size_t source = 0;            ///< Which of the partition's sources it is.
  instant ceiling = instant::max();  ///< A later time is a wrong clock's, and does not move the watermark.
};

/// The state of one share of the clients: a Kafka partition, or all of a run's files. Lines go in; verdicts and
/// rejected lines collect in the outbox. It reads no clock, and publishes nothing: a `journal` does that.
class partition {
 public:
  /// `options` must outlive it. It streams if they have a `max_delay`; otherwise it holds everything to `end_input`.
  partition(const settings& options, std::size_t memory_limit, std::size_t source_count = 1);
  partition(partition&&) noexcept;
  partition& operator=(partition&&) noexcept;
  ~partition();

  /// Takes a line. Events are pushed in batches, but each is late or not as if the buffer had advanced before it.
  /// Throws `std::runtime_error` if everything is to be held and the memory limit does not allow that.
  void take(const parsed_line& line, const origin& from);
  /// Takes a line that could not be read at all.
  void reject(std::string_view cause, const origin& from);

  /// Whether a source has given all that it has for now. Only then can its silence move the watermark.
  void set_caught_up(bool caught_up, std::size_t source = 0);
  /// The source has ended for good.
  void finish(std::size_t source);
  [[nodiscard]] bool is_finished(std::size_t source) const;
  /// While held, the buffer stays at its watermark whatever times come, so that no backlog is made late by another.
  /// The memory limit still applies. It is not saved.
  void hold_watermark(bool held);
  /// Judges what is due. Call it every few milliseconds, whether or not lines have come.
  void tick(seriate::processing_time now);
  /// Judges everything that is held. Not for a partition that another worker or a later run will go on with.
  void end_input();

  [[nodiscard]] validator::outbox& outbox();
  [[nodiscard]] const validator::tallies& tallies() const;
  /// For prefetching the names of lines to come.
  [[nodiscard]] const name_table& names() const;
  [[nodiscard]] std::size_t events_held() const;
  /// Nothing before the first event, or if it does not stream.
  [[nodiscard]] std::optional<instant> watermark() const;
  /// The newest time that a source has given, leaving aside those that look like a wrong clock's.
  [[nodiscard]] instant progress(std::size_t source) const;

  /// Writes `mark` and the whole state as one snapshot.
  void save(const std::filesystem::path& file, const bookmark& mark);
  /// Replaces the state with a saved one. Throws `seriate::snapshot_error`.
  [[nodiscard]] bookmark load(std::istream& snapshot);

 private:
  class state;
  std::unique_ptr<state> state_;
};

}  // namespace validator
