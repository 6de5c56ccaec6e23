#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include <seriate/time.hpp>

#include "checkpoints/bookmark.hpp"
#include "checkpoints/checkpoint_store.hpp"
#include "program/settings.hpp"
#include "sinks/sink.hpp"
#include "state/partition.hpp"

namespace validator {

/// Gets a partition's outbox to the sinks, and publishes nothing that has not been saved:
///
///     recover();                      load the newest checkpoint; its outbox is to be published again
///     for (;;) {
///       while (!publish()) ...        a sink is down: wait, and give the partition no lines meanwhile
///       while (!due(now)) ...         read, and tick
///       if (!checkpoint(cursor)) ...  another process owns the partition: drop it and its journal
///     }
///
/// Without a folder nothing is saved, and the same loop publishes verdicts as they come.
class journal {
 public:
  /// All references must outlive it. `input` says what is read; a checkpoint of other input is refused.
  journal(partition& state, const sink_list& sinks, const settings& options,
          const std::optional<std::filesystem::path>& folder, fingerprint input);

  /// Loads the newest checkpoint into the partition, and says where to read on; nothing if there is none.
  /// Throws `std::runtime_error` if it is damaged, or was made with other rules or input.
  [[nodiscard]] std::optional<input_cursor> recover();

  /// Whether the interval has passed or the outbox is full.
  [[nodiscard]] bool due(seriate::processing_time now) const;

  /// Saves the partition with its outbox, which may then be published. `cursor` is just past the last line taken.
  /// False if another process owns the partition. The outbox before must have been published.
  [[nodiscard]] bool checkpoint(const input_cursor& cursor);

  /// Offers the saved outbox, if there is one, to each sink that has not yet taken it. True once all have. A sink that
  /// is down is logged, and is tried again only after a pause, so this may be called in a tight loop. It
  /// does not touch the partition, so one thread may call it while another reads on and asks what is `due`.
  [[nodiscard]] bool publish();

 private:
  void check_settings(const fingerprint& saved) const;
  void start_publishing();

  partition& state_;
  const sink_list& sinks_;
  std::optional<checkpoint_store> store_;
  seriate::processing_span interval_;
  fingerprint settings_;

  bookmark saved_;
  bool saved_outbox_was_empty_ = true;
  outbox unpublished_;
  std::size_t next_sink_;
  seriate::processing_time next_checkpoint_;
  seriate::processing_time next_retry_{};
  seriate::processing_span retry_pause_{};
};

}  // namespace validator
