#pragma once

#include "checkpoints/journal.hpp"
#include "input/message_parser.hpp"
#include "kafka/partition_queue.hpp"
#include "kafka/topic_watch.hpp"
#include "sources/kafka/contact.hpp"
#include "sources/kafka/key_check.hpp"

namespace validator {

/// What a worker's partitions share.
struct workbench {
  const settings& options;
  const sink_list& sinks;
  kafka::consumer member;
  std::optional<std::filesystem::path> folder;  ///< Of the group's checkpoints.
  seriate::processing_time started = kafka::clock::now();
  kafka::topic_watch topic{member};
  std::size_t partition_count = 0;
  input::message_parser messages{options.vocabulary.fields()};
  key_check keys{options.rules.gap};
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
  /// A new limit takes effect by going on from the last checkpoint.
  void set_memory_limit(std::size_t bytes);

  [[nodiscard]] const kafka::place& position() const { return queue_.position(); }
  /// The next offset as of the last checkpoint.
  [[nodiscard]] std::optional<kafka::offset> saved() const { return saved_; }
  /// Messages still to be read, as of the leader's last answer.
  [[nodiscard]] std::optional<std::uint64_t> lag() const;
  /// Null while it waits to go on from a checkpoint.
  [[nodiscard]] const partition* state() const { return claim_ ? &claim_->state : nullptr; }

 private:
  /// What is dropped when another process turns out to own the partition.
  struct claim {
    claim(const assignment& owner, const workbench& run)
        : state{run.options, owner.memory_limit_},
          journal{state, run.sinks, run.options, owner.folder_, {{"Kafka partition", owner.queue_.name()}}} {}
    partition state;
    validator::journal journal;
  };

  kafka::place recover();
  std::size_t read();
  void take(kafka::offset offset, std::string_view key, std::string_view value);
  void keep_in_contact(seriate::processing_time now);
  [[nodiscard]] input_cursor cursor() const;

  workbench& shared_;
  kafka::partition_id id_;
  std::size_t memory_limit_;
  kafka::partition_queue queue_;
  std::optional<std::filesystem::path> folder_;
  std::optional<claim> claim_;
  seriate::processing_time next_claim_{};
  std::optional<kafka::offset> saved_;
  event_parser events_{shared_.options.vocabulary, shared_.options.rules.steps};

  contact contact_;
  seriate::processing_time asked_{};
  std::future<std::optional<kafka::offset>> answer_;
};

}  // namespace validator
