#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <future>
#include <optional>

#include "checkpoints/journal.hpp"
#include "input/message_parser.hpp"
#include "kafka/partition_queue.hpp"
#include "parsing/event_parser.hpp"
#include "sources/kafka/contact.hpp"
#include "sources/kafka/kafka_source.hpp"
#include "sources/kafka/key_check.hpp"
#include "state/partition.hpp"

namespace validator {

/// What a worker's partitions share.
struct workbench {
  workbench(const run_context& context, const kafka_input& chosen);

  const run_context& run;
  const kafka_input& input;
  kafka::consumer member;
  input::message_parser messages;
  event_parser events;
  key_check keys;
  bool wrong_clock_reported = false;
};

/// A Kafka partition while this worker has it. It starts from the newest checkpoint, and its end saves and publishes
/// nothing: the next owner reads again what came after that checkpoint.
class assignment {
 public:
  assignment(workbench& shared, kafka::partition_id id, std::size_t memory_limit);

  /// Does a little of whatever can be done: publishing, reading, saving. Gives the number of messages read.
  std::size_t work();
  /// Saves and publishes what there is, for a clean stop. False if a sink did not take it.
  bool wind_up();

  [[nodiscard]] std::optional<kafka::offset> position() const { return queue_.position(); }
  /// Messages still to be read, as of the leader's last answer.
  [[nodiscard]] std::optional<std::uint64_t> lag() const;
  /// Null while another process is taken to own the partition.
  [[nodiscard]] const partition* state() const { return claim_ ? &claim_->state : nullptr; }

 private:
  /// What is dropped when another process turns out to own the partition.
  struct claim {
    claim(const assignment& owner, const run_context& run);

    partition state;
    validator::journal journal;
  };

  std::optional<kafka::offset> recover();
  bool take_back(seriate::processing_time now);
  std::size_t read();
  void take(const kafka::message& message, instant wall_clock);
  void keep_in_contact(seriate::processing_time now);
  void ask_for_end(seriate::processing_time now);
  void checkpoint(seriate::processing_time now);

  workbench& shared_;
  kafka::partition_id id_;
  std::size_t memory_limit_;
  kafka::partition_queue queue_;
  std::optional<std::filesystem::path> folder_;
  std::optional<claim> claim_;
  seriate::processing_time next_claim_{};
  seriate::processing_time next_commit_{};

  contact contact_;
  seriate::processing_time outages_known_until_;
  seriate::processing_time asked_{};
  std::future<std::optional<kafka::offset>> answer_;
  std::optional<kafka::offset> end_;
};

}  // namespace validator
