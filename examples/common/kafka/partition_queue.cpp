#include "kafka/partition_queue.hpp"

#include <algorithm>

namespace kafka {
namespace {

/// Few enough to be still in the cache when they are parsed, and when they are freed.
constexpr std::size_t batch_size = 128;
constexpr int patience_ms = 5000;

message view_of(const rd_kafka_message_t& raw) {
  message view{raw.offset,
               {static_cast<const char*>(raw.key), raw.key_len},
               {static_cast<const char*>(raw.payload), raw.len},
               std::nullopt};
  if (const auto ms = rd_kafka_message_timestamp(&raw, nullptr); ms > 0) {
    view.timestamp.emplace(std::chrono::milliseconds{ms});
  }
#ifdef __GNUC__
  // Another thread wrote these bytes, long ago by the cache's measure.
  for (std::size_t at = 0; at < std::min<std::size_t>(raw.len, 192); at += 64) __builtin_prefetch(&view.value[at]);
#endif
  return view;
}

}  // namespace

partition_queue::partition_queue(const consumer& member, partition_id partition)
    : member_{member},
      partition_{partition},
      name_{member.topic() + '-' + std::to_string(partition)},
      queue_{rd_kafka_queue_get_partition(member.handle().get(), member.topic().c_str(), partition)} {
  if (!queue_) throw error{"librdkafka has no queue for " + name_};
  rd_kafka_queue_forward(queue_.get(), nullptr);
}

partition_queue::~partition_queue() { release_batch(); }

void partition_queue::release_batch() noexcept {
  std::ranges::for_each(batch_, rd_kafka_message_destroy);
  batch_.clear();
  messages_.clear();
}

std::span<const message> partition_queue::read() {
  release_batch();
  batch_.resize(batch_size);
  const auto count = rd_kafka_consume_batch_queue(queue_.get(), 0, batch_.data(), batch_.size());
  batch_.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
  for (const rd_kafka_message_t* raw : batch_) {
    if (raw->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      handle_notice(*raw);
    } else if (raw->offset >= position_) {
      messages_.push_back(view_of(*raw));
      position_ = raw->offset + 1;
    }
  }
  return messages_;
}

void partition_queue::handle_notice(const rd_kafka_message_t& notice) {
  switch (notice.err) {
    case RD_KAFKA_RESP_ERR__PARTITION_EOF:  // the end can lie past the last message, for transactions leave markers
      position_ = std::max(position_.value_or(0), notice.offset);
      return;
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR_OFFSET_OUT_OF_RANGE:
      throw offset_gone{(position_ ? "offset " + std::to_string(*position_) : "the first offset") + " of " + name_ +
                        " is not in Kafka any more"};
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
      member_.handle().fail("can't read " + name_ + ": " + rd_kafka_message_errstr(&notice));
    default:  // librdkafka fetches the same offset again
      member_.handle().log(name_ + ": " + rd_kafka_message_errstr(&notice));
  }
}

bool partition_queue::seek(std::optional<offset> position) {
  const partition_list target = list_of(member_.topic(), partition_, position.value_or(RD_KAFKA_OFFSET_BEGINNING));
  const owned<rd_kafka_error_t, rd_kafka_error_destroy> failure{
      rd_kafka_seek_partitions(member_.handle().get(), target.get(), patience_ms)};
  position_ = position;
  return !failure && target->elems->err == RD_KAFKA_RESP_ERR_NO_ERROR;
}

void partition_queue::commit() const {
  if (position_) rd_kafka_commit(member_.handle().get(), list_of(member_.topic(), partition_, *position_).get(), 1);
}

std::future<std::optional<offset>> partition_queue::ask_for_end() const {
  return std::async(std::launch::async, [&member = member_, partition = partition_]() -> std::optional<offset> {
    // As a time, this offset means the end. rd_kafka_query_watermark_offsets would not keep to its time limit.
    const partition_list query = list_of(member.topic(), partition, RD_KAFKA_OFFSET_END);
    const auto result = rd_kafka_offsets_for_times(member.handle().get(), query.get(), patience_ms);
    const rd_kafka_topic_partition_t& answer = *query->elems;
    if (result != RD_KAFKA_RESP_ERR_NO_ERROR || answer.err != RD_KAFKA_RESP_ERR_NO_ERROR || answer.offset < 0)
      return {};
    return answer.offset;
  });
}

}  // namespace kafka
