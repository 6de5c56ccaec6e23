#include "kafka/producer.hpp"

#include <utility>

namespace kafka {

producer::producer(cluster cluster, const std::string& topic, std::chrono::milliseconds patience)
    : doing_{"can't write to the Kafka topic " + topic},
      client_{std::move(cluster),
              {.type = RD_KAFKA_PRODUCER,
               .defaults = {{"partitioner", "murmur2_random"},
                            {"enable.idempotence", "true"},
                            {"compression.type", "lz4"},
                            {"reconnect.backoff.max.ms", "1000"},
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
  while (rd_kafka_flush(client_.get(), 100) == RD_KAFKA_RESP_ERR__TIMED_OUT) {
  }
  client_.check(std::exchange(failure_, RD_KAFKA_RESP_ERR_NO_ERROR), doing_);
}

}  // namespace kafka
