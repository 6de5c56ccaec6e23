#pragma once

#include <cstddef>
#include <filesystem>
#include <future>
#include <memory>
#include <optional>

#include "input/position.hpp"
#include "sinks/sink.hpp"
#include "state/partition.hpp"

namespace validator {

/// How far the input has been read.
struct input_cursor {
  /// One for each source. A Kafka partition's holds a `kafka::place`, with `line` one past its last message.
  std::vector<input::position> sources;
  bool ended = false;  ///< Everything has been judged.

  friend bool operator==(const input_cursor&, const input_cursor&) = default;

  void serialize(auto& archive, unsigned /*version*/) { archive & sources & ended; }
};

/// What a checkpoint holds besides a partition's state.
struct bookmark {
  fingerprint settings;
  input_cursor cursor;
  std::map<std::string, std::uint64_t> sink_positions;  ///< By sink, from before the outbox was published.

  friend bool operator==(const bookmark&, const bookmark&) = default;
  void serialize(auto& archive, unsigned /*version*/) { archive & settings & cursor & sink_positions; }
};

/// Gets a partition's outbox to the sinks, and publishes nothing that has not been saved:
///
///     recover();                                  load the newest checkpoint; its outbox is to be published again
///     for (;;) {
///       while (!publish()) ...                    a sink is down: wait, and give the partition no lines meanwhile
///       ...                                       read, and tick
///       if (due(now) && !checkpoint(cursor)) ...  another process owns the partition: drop it and its journal
///     }
///
/// Without a folder nothing is saved, and the same loop publishes verdicts as they come.
class journal {
 public:
  /// All references must outlive it. `input` says what is read; a checkpoint of other input is refused.
  journal(partition& state, const sink_list& sinks, const settings& options,
          std::optional<std::filesystem::path> folder, fingerprint input);
  ~journal();

  /// Loads the newest checkpoint into the partition, and says where to read on; nothing if there is none.
  /// Throws `std::runtime_error` if it is damaged, or was made with other rules or input.
  [[nodiscard]] std::optional<input_cursor> recover();
  /// Whether there is work for `checkpoint`: the interval has passed, the outbox is full, or one has been begun.
  [[nodiscard]] bool due(seriate::processing_time now) const;
  /// Does a short piece of saving the partition with its outbox; another thread writes. `cursor` is just past the last
  /// line taken. False if another process owns the partition.
  [[nodiscard]] bool checkpoint(const input_cursor& cursor);
  /// Offers the saved outbox, once it is on the disk, to each sink that has not taken it. False while a sink is down.
  /// That is logged, and it is tried again only after a pause, so this may be called in a tight loop.
  [[nodiscard]] bool publish();
  /// Saves and publishes all that there is, and waits for it. False if a sink is down.
  [[nodiscard]] bool settle(const input_cursor& cursor);
  [[nodiscard]] bool is_superseded() const { return superseded_; }

 private:
  [[nodiscard]] bookmark describe(const input_cursor& cursor) const;
  void check_settings() const;
  void work(bool to_the_end, const input_cursor& cursor);
  void start_publishing();
  [[nodiscard]] bool is_gathering() const;

  partition& state_;
  const sink_list& sinks_;
  const settings& options_;
  std::optional<std::filesystem::path> folder_;
  fingerprint settings_;

  bookmark saved_;
  std::future<void> writing_;
  std::unique_ptr<seriate::checkpointer> saver_;
  bool superseded_ = false;
  seriate::processing_time next_checkpoint_;

  outbox unpublished_;
  bool saved_outbox_was_empty_ = true;
  std::size_t next_sink_;
  seriate::processing_time next_retry_{};
  seriate::processing_span retry_pause_{};
};

}  // namespace validator
