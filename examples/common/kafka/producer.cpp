#include "kafka/producer.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace kafka {

producer::producer(cluster cluster, const std::string& topic, std::chrono::milliseconds patience)
    : doing_{"can't write to the Kafka topic " + topic},
      client_{std::move(cluster),
              {.type = RD_KAFKA_PRODUCER,
               .defaults = {{"partitioner", "murmur2_random"},
                            {"enable.idempotence", "true"},
                            {"compression.type", "lz4"},
                            {"message.timeout.ms", std::to_string(patience.count())}},
               .required = {{"acks", "all"}, {"delivery.report.only.error", "true"}},
               .set_callbacks =
                   [](rd_kafka_conf_t* conf) {
                     rd_kafka_conf_set_dr_msg_cb(conf, [](rd_kafka_t*, const rd_kafka_message_t* failed, void* opaque) {
                       client::owner_of<producer>(opaque).failure_ = failed->err;
                     });
                   },
               .owner = this}},
      topic_{rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)} {
  if (!topic_) client_.check(rd_kafka_last_error(), doing_);
}

void producer::send(std::string_view key, std::string_view value) {
  // With RD_KAFKA_MSG_F_COPY the value is only read.
  while (rd_kafka_produce(topic_.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, const_cast<char*>(value.data()),
                          value.size(), key.data(), key.size(), nullptr) != 0) {
    if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) failure_ = rd_kafka_last_error();
    rd_kafka_poll(client_.get(), 5);
    if (failure_ != RD_KAFKA_RESP_ERR_NO_ERROR) flush();
  }
}

void producer::flush() {
  while (rd_kafka_flush(client_.get(), 100) == RD_KAFKA_RESP_ERR__TIMED_OUT) client_.check_refusals(doing_);
  const auto failure = std::exchange(failure_, RD_KAFKA_RESP_ERR_NO_ERROR);
  if (failure == RD_KAFKA_RESP_ERR_NO_ERROR) {
    client_.forget_refusals();
    return;
  }

  constexpr std::array unknown{RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC,
                               RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION};
  constexpr std::array passing{RD_KAFKA_RESP_ERR__MSG_TIMED_OUT,
                               RD_KAFKA_RESP_ERR__TIMED_OUT,
                               RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE,
                               RD_KAFKA_RESP_ERR__TRANSPORT,
                               RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT,
                               RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
                               RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION,
                               RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS,
                               RD_KAFKA_RESP_ERR_NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                               RD_KAFKA_RESP_ERR_KAFKA_STORAGE_ERROR};
  if (std::ranges::count(unknown, failure) > 0) {
    client_.note_refusal(rd_kafka_err2str(failure));
  } else if (std::ranges::count(passing, failure) == 0) {
    client_.check(failure, doing_);
  }
  client_.check_refusals(doing_);
  throw unavailable{doing_ + ": " + rd_kafka_err2str(failure)};
}

}  // namespace kafka
