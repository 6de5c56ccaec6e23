// The rate of one validator reading from Kafka, beside that of a consumer which reads the same topic and does nothing.
//
//     kafka-rate [EVENTS [PARTITIONS [ROUNDS]]]
//
// The broker is librdkafka's mock cluster, on a thread of this process. Both are timed from when they get their
// partitions. The validator has default settings and checkpoints, and is timed until it has saved, published and
// exited.

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "html/format.hpp"
#include "kafka/client.hpp"
#include "kafka/consumer.hpp"

namespace {

using steady = std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

constexpr const char* topic = "events";

struct filled_topic {
  std::string brokers;
  int partitions = 0;
  std::uint64_t messages = 0;
};

std::uint64_t count_messages(const filled_topic& input) {
  const kafka::client asker{{input.brokers}, {.type = RD_KAFKA_PRODUCER}};
  std::uint64_t count = 0;
  for (int partition = 0; partition < input.partitions; ++partition) {
    std::int64_t first = 0;
    std::int64_t end = 0;
    asker.check(rd_kafka_query_watermark_offsets(asker.get(), topic, partition, &first, &end, 10'000), "counting");
    if (first != 0) throw std::runtime_error{"the mock cluster keeps 5 MiB of a partition, so this needs more of them"};
    count += static_cast<std::uint64_t>(end);
  }
  return count;
}

/// In batches, which is librdkafka's fastest way.
seconds only_read(const filled_topic& input, const kafka::properties& tuning) {
  const kafka::client reader{
      {input.brokers, tuning},
      {.type = RD_KAFKA_CONSUMER,
       .defaults = {{"group.id", "reader"}, {"enable.auto.commit", "false"}, {"fetch.wait.max.ms", "100"}}}};
  const kafka::partition_list all{rd_kafka_topic_partition_list_new(input.partitions)};
  for (int partition = 0; partition < input.partitions; ++partition) {
    rd_kafka_topic_partition_list_add(all.get(), topic, partition)->offset = 0;
  }
  // A member of a group is connected by the time that it gets its partitions.
  std::int64_t unused = 0;
  reader.check(rd_kafka_query_watermark_offsets(reader.get(), topic, 0, &unused, &unused, 10'000), "connecting");
  const kafka::owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue{rd_kafka_queue_get_consumer(reader.get())};
  reader.check(rd_kafka_assign(reader.get(), all.get()), "assigning");

  const auto start = steady::now();
  std::array<rd_kafka_message_t*, 128> batch{};
  for (std::uint64_t left = input.messages; left > 0;) {
    const auto count = rd_kafka_consume_batch_queue(queue.get(), 10'000, batch.data(), std::min(left, batch.size()));
    if (count <= 0) reader.fail("no messages came");
    for (rd_kafka_message_t* message : std::span{batch}.first(static_cast<std::size_t>(count))) {
      reader.check(message->err, "reading");
      rd_kafka_message_destroy(message);
      --left;
    }
  }
  return steady::now() - start;
}

seconds validate(const filled_topic& input, const std::string& group, std::string_view output) {
  const auto folder = std::filesystem::temp_directory_path() / fmt::format("seriate-kafka-rate-{}", getpid());
  std::filesystem::create_directory(folder);
  setenv("FOLDER", folder.c_str(), 1);
  const std::string command =
      fmt::format(R"(echo $$; exec "$BIN/validate-connections" --kafka {} --topic {} --group {} --log-interval 20ms )"
                  R"(--checkpoint-dir "$FOLDER/checkpoints" --output "{}" 2>&1)",
                  input.brokers, topic, group, output);
  const std::string all_read = fmt::format(": {} lines", html::format_count(input.messages));

  std::FILE* const log = popen(command.c_str(), "r");
  if (log == nullptr) throw std::runtime_error{"can't start the validator"};
  pid_t validator = 0;
  steady::time_point start{};
  bool stopped = false;
  std::string line;
  for (std::array<char, 4096> buffer{}; std::fgets(buffer.data(), buffer.size(), log) != nullptr;) {
    line = buffer.data();
    if (validator == 0) validator = std::stoi(line);
    if (start == steady::time_point{} && line.find("assigned") != std::string::npos) start = steady::now();
    if (!stopped && line.find(all_read) != std::string::npos) stopped = kill(validator, SIGTERM) == 0;
  }
  const int status = pclose(log);
  const seconds taken = steady::now() - start;
  std::filesystem::remove_all(folder);
  if (status != 0 || !stopped) throw std::runtime_error{"the validator failed: " + line};
  return taken;
}

double print_median_rate(std::string_view who, std::vector<seconds> times, std::uint64_t messages) {
  std::ranges::sort(times);
  const auto rate = [&](seconds time) { return static_cast<double>(messages) / time.count() / 1e6; };
  const double median = rate(times[times.size() / 2]);
  fmt::print("{:<38} {:5.2f} million events/s ({:.2f} to {:.2f})\n", who, median, rate(times.back()),
             rate(times.front()));
  return median;
}

void compare(std::uint64_t events, int partitions, int rounds) {
  const kafka::client host{{}, {.type = RD_KAFKA_PRODUCER}};
  const kafka::owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> cluster{
      rd_kafka_mock_cluster_new(host.get(), 1)};
  host.check(rd_kafka_mock_topic_create(cluster.get(), topic, partitions, 1), "creating the topic");
  filled_topic input{rd_kafka_mock_cluster_bootstraps(cluster.get()), partitions};
  setenv("BIN", SERIATE_BIN_DIR, 1);
  const std::string fill = fmt::format(R"("$BIN/generate-connections" --events {} --rate 500 --kafka {} --topic {})",
                                       events, input.brokers, topic);
  if (std::system(fill.c_str()) != 0) throw std::runtime_error{"the generator failed"};
  input.messages = count_messages(input);
  fmt::print("{} JSON events in {} partitions; the median of {} rounds\n", html::format_count(input.messages),
             partitions, rounds);

  // By default librdkafka can stop fetching for a second when its queue fills, which would flatter the validator.
  const kafka::properties never_pause{{"queued.min.messages", "10000000"}, {"queued.max.messages.kbytes", "2000000"}};
  std::vector<seconds> plain;
  std::vector<seconds> tuned;
  std::vector<seconds> discarded;
  std::vector<seconds> stored;
  for (int round = 0; round < rounds; ++round) {
    plain.push_back(only_read(input, {}));
    tuned.push_back(only_read(input, never_pause));
    discarded.push_back(validate(input, fmt::format("discarding-{}", round), "/dev/null"));
    stored.push_back(validate(input, fmt::format("storing-{}", round), "$FOLDER/verdicts"));
  }
  const double plain_rate = print_median_rate("only reading", plain, input.messages);
  const double tuned_rate = print_median_rate("only reading, with unbounded queues", tuned, input.messages);
  const double discarding = print_median_rate("validating, verdicts to /dev/null", discarded, input.messages);
  const double storing = print_median_rate("validating, verdicts synced to a file", stored, input.messages);
  const double reading = std::max(plain_rate, tuned_rate);
  fmt::print("ratios to the faster reader: {:.2f} and {:.2f}\n", discarding / reading, storing / reading);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words{argv + 1, argv + argc};
  const auto number = [&](std::size_t index, int otherwise) {
    const int value = index < words.size() ? std::stoi(words[index]) : otherwise;
    if (value <= 0) throw std::invalid_argument{"usage: kafka-rate [EVENTS [PARTITIONS [ROUNDS]]]"};
    return value;
  };
  compare(static_cast<std::uint64_t>(number(0, 3'000'000)), number(1, 24), number(2, 3));
  return 0;
} catch (const std::exception& problem) {
  fmt::print(stderr, "kafka-rate: {}\n", problem.what());
  return 2;
}
