// librdkafka's mock cluster in a process of its own, so that it outlives workers. It listens on loopback, prints its
// address, and then obeys lines on standard input until that ends, answering each with a line:
//
//     topic NAME PARTITIONS      down      up      hide NAME      show NAME

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>

#include <exception>
#include <iostream>
#include <string>

#include "kafka/client.hpp"

namespace {

rd_kafka_resp_err_t obey(rd_kafka_mock_cluster_t* cluster, const std::string& command) {
  constexpr int only_broker = 1;
  if (command == "down") return rd_kafka_mock_broker_set_down(cluster, only_broker);
  if (command == "up") return rd_kafka_mock_broker_set_up(cluster, only_broker);
  std::string name;
  std::cin >> name;
  if (command == "hide" || command == "show") {
    const auto answer = command == "hide" ? RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART : RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_mock_topic_set_error(cluster, name.c_str(), answer);
    return RD_KAFKA_RESP_ERR_NO_ERROR;
  }
  int partitions = 0;
  if (command != "topic" || !(std::cin >> partitions)) return RD_KAFKA_RESP_ERR__INVALID_ARG;
  return rd_kafka_mock_topic_create(cluster, name.c_str(), partitions, 1);
}

}  // namespace

int main() try {
  const kafka::client host{{}, {.type = RD_KAFKA_PRODUCER}};
  const kafka::owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.get(), 1)};
  if (!cluster) host.fail("can't start the mock cluster");
  std::cout << std::unitbuf << rd_kafka_mock_cluster_bootstraps(cluster.get()) << '\n';
  for (std::string command; std::cin >> command;) std::cout << rd_kafka_err2name(obey(cluster.get(), command)) << '\n';
  return 0;
} catch (const std::exception& problem) {
  std::cerr << "mock-kafka: " << problem.what() << '\n';
  return 2;
}
