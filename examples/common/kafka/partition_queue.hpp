#pragma once

#include <future>

#include "kafka/consumer.hpp"

namespace kafka {

/// How far a partition has been read. An offset alone would not do: in a topic that was made anew, or whose end was
/// lost with a broker, it names another message. So reading goes on from the last message, once that is seen again.
struct place {
  std::optional<offset> next{};  ///< Nothing until the earliest offset is known.
  std::optional<offset> last{};  ///< Of the last message. The markers of transactions can lie between the two.
  std::uint64_t digest = 0;      ///< Of the last message.

  [[nodiscard]] offset start() const { return last.value_or(next.value_or(RD_KAFKA_OFFSET_BEGINNING)); }
};

/// The messages at a `place` are not in Kafka any more.
class place_gone : public error {
 public:
  using error::error;
};

/// One partition's messages, apart from the others'. librdkafka fetches only a bounded way ahead for each queue, so not
/// reading one holds its partition back while the member stays in the group.
class partition_queue {
 public:
  /// Make it when the partition is assigned, before fetching starts.
  partition_queue(const consumer& member, partition_id partition);

  /// Calls `take` with some of the messages that have been fetched, without waiting, and gives their number. Throws
  /// rather than skip any.
  std::size_t read(const std::function<void(offset, std::string_view key, std::string_view value)>& take);

  [[nodiscard]] const place& position() const { return place_; }
  /// Says where reading goes on. Unless the assignment starts there anyway, `read` has librdkafka move to it.
  void go_to(const place& target, bool assignment_starts_there = false);
  /// Has `read` make sure that the last message is still there.
  void check_place();

  /// Asks the partition's leader where the partition ends, open transactions included; nothing if it does not say
  /// within a few seconds. The future must not outlive the consumer.
  [[nodiscard]] std::future<std::optional<offset>> ask_for_end() const;

  /// "events-3"
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  bool seek();
  bool is_new(const rd_kafka_message_t& item);
  void report(const rd_kafka_message_t& problem) const;

  const consumer& member_;
  partition_id partition_;
  std::string name_;
  owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  place place_;
  bool must_seek_ = false;
  bool awaits_last_ = false;  // fetching has gone back to the last message, which has not yet come
};

}  // namespace kafka
