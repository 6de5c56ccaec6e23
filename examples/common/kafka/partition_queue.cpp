#include "kafka/partition_queue.hpp"

#include <algorithm>
#include <array>

#include <boost/crc.hpp>

namespace kafka {
namespace {

/// Few enough to be still in the cache when they are freed.
constexpr std::size_t batch_size = 128;

std::uint64_t digest_of(const rd_kafka_message_t& message) {
  boost::crc_32_type checksum;
  checksum.process_bytes(message.payload, message.len);
  return static_cast<std::uint64_t>(rd_kafka_message_timestamp(&message, nullptr)) << 32U | checksum.checksum();
}

/// The partition's first offset and its end, as its leader gave them with the latest fetch. Negative if that failed.
std::pair<offset, offset> fetched_bounds(const consumer& member, partition_id id) {
  std::pair<offset, offset> bounds{-1, -1};
  rd_kafka_get_watermark_offsets(member.handle().get(), member.topic().c_str(), id, &bounds.first, &bounds.second);
  return bounds;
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

std::size_t partition_queue::read(const std::function<void(offset, std::string_view, std::string_view)>& take) {
  if (must_seek_ && !seek()) return 0;
  std::array<rd_kafka_message_t*, batch_size> fetched{};
  rd_kafka_consume_batch_queue(queue_.get(), 0, fetched.data(), fetched.size());
  std::array<owned<rd_kafka_message_t, rd_kafka_message_destroy>, batch_size> batch;
  for (std::size_t at = 0; at < batch_size && fetched[at] != nullptr; ++at) batch[at].reset(fetched[at]);

  std::size_t count = 0;
  const rd_kafka_message_t* newest = nullptr;
  for (const auto& item : batch) {
    if (!item || must_seek_) break;
    if (item->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
      if (is_new(*item)) place_.next = item->offset;
    } else if (item->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      report(*item);
    } else if (is_new(*item)) {
      take(item->offset, {static_cast<const char*>(item->key), item->key_len},
           {static_cast<const char*>(item->payload), item->len});
      place_.last = item->offset;
      place_.next = item->offset + 1;
      newest = item.get();
      ++count;
    }
  }
  if (newest != nullptr) place_.digest = digest_of(*newest);
  return count;
}

// The item is a message, or a notice that the partition ends at its offset. When librdkafka is asked for an offset that
// Kafka does not have, it goes to the earliest, which shows here as a step back or a gap.
bool partition_queue::is_new(const rd_kafka_message_t& item) {
  if (!place_.next || (item.offset == *place_.next && !awaits_last_)) return true;
  const auto gone = [&](const char* cause) {
    return place_gone{"offset " + std::to_string(*place_.next) + " of " + name_ +
                      " is not in Kafka any more: " + cause};
  };
  constexpr const char* replaced = "the topic was made anew, or has lost its end";
  if (item.offset < *place_.next) {
    const bool is_message = item.err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (item.offset < place_.start() || (is_message && digest_of(item) != place_.digest)) throw gone(replaced);
    if (is_message) awaits_last_ = false;
    return false;
  }
  // Transactions leave gaps too, and the last message may have expired. The first offset tells these from a loss.
  const offset first = fetched_bounds(member_, partition_).first;
  if (first < 0) go_to(place_);
  if (first < 0) return false;
  if (first > *place_.next) throw gone("the events there were deleted unread");
  if (std::exchange(awaits_last_, false) && first <= place_.last) throw gone(replaced);
  return true;
}

void partition_queue::report(const rd_kafka_message_t& problem) const {
  constexpr std::array lasting{RD_KAFKA_RESP_ERR__BAD_MSG, RD_KAFKA_RESP_ERR__BAD_COMPRESSION,
                               RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED, RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED};
  const std::string text = "can't read " + name_ + ": " + rd_kafka_message_errstr(&problem);
  if (std::ranges::count(lasting, problem.err) > 0) member_.handle().fail(text);
  member_.handle().log(text);  // librdkafka fetches the same offset again
}

void partition_queue::go_to(const place& target, bool assignment_starts_there) {
  place_ = target;
  must_seek_ = !assignment_starts_there;
  awaits_last_ = target.last.has_value();
}

void partition_queue::check_place() {
  if (place_.last && !awaits_last_) go_to(place_);
}

bool partition_queue::seek() {
  const partition_list target = list_of(member_.topic(), partition_, place_.start());
  const owned<rd_kafka_error_t, rd_kafka_error_destroy> failure{
      rd_kafka_seek_partitions(member_.handle().get(), target.get(), consumer::patience_ms)};
  must_seek_ = failure || target->elems->err != RD_KAFKA_RESP_ERR_NO_ERROR;
  return !must_seek_;
}

std::future<std::optional<offset>> partition_queue::ask_for_end() const {
  return std::async(std::launch::async, [&member = member_, partition = partition_]() -> std::optional<offset> {
    // As a time, this offset means the end. rd_kafka_query_watermark_offsets would not keep to its time limit.
    const partition_list query = list_of(member.topic(), partition, RD_KAFKA_OFFSET_END);
    const auto result = rd_kafka_offsets_for_times(member.handle().get(), query.get(), consumer::patience_ms);
    const rd_kafka_topic_partition_t& answer = *query->elems;
    if (result != RD_KAFKA_RESP_ERR_NO_ERROR || answer.err != RD_KAFKA_RESP_ERR_NO_ERROR || answer.offset < 0)
      return {};
    // That answer stops at the first open transaction, behind which everyone's messages wait. A fetch's does not.
    return std::max(answer.offset, fetched_bounds(member, partition).second);
  });
}

}  // namespace kafka
