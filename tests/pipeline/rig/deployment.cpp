#include "rig/deployment.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <utility>

#include <gtest/gtest.h>

namespace rig {

process validator_with(librdkafka version, const lines& arguments) {
  const char* const newer = std::getenv("SERIATE_TEST_NEW_LIBRDKAFKA");
  if (version == librdkafka::built_with || newer == nullptr) return process{arguments};
  return process{lines{std::string{"LD_PRELOAD="} + newer, SERIATE_BIN_DIR "/validate-connections"} + arguments,
                 "/usr/bin/env"};
}

deployment::deployment(plan wanted)
    : topic{cluster.create_topic(wanted.partitions, wanted.topic, wanted.options)}, plan_{std::move(wanted)} {
  // Under KIP-848's protocol these are the brokers' to set.
  const bool classic = plan_.properties.find("group.protocol=consumer") == std::string::npos;
  const std::string quick =
      "heartbeat.interval.ms=200\nsession.timeout.ms=" + std::string{broker::is_real() ? "4000\n" : "2500\n"};
  // Load can look like trouble, after which verdicts would wait for as long as --max-delay.
  if (std::ranges::count(plan_.flags, "--outage-grace") == 0) plan_.flags = plan_.flags + lines{"--outage-grace", "1s"};
  write_file("kafka.properties", (classic ? quick : "") + plan_.properties);
}

deployment::~deployment() {
  if (std::uncaught_exceptions() == 0 && !testing::Test::HasFailure()) return;
  for (const member& worker : workers_) std::cerr << "--- a worker's log\n" << worker.program.err();
}

process& deployment::add_worker(const lines& more_flags, librdkafka version) {
  const lines input{"--kafka", address, "--topic", topic, "--group", group, "--kafka-config", "kafka.properties"};
  const lines output{"--output", "verdicts", "--rejects", "rejects"};
  const lines checkpoints{"--checkpoint-dir", "checkpoints", "--checkpoint-interval", "200ms"};
  return workers_.emplace_back(version, input + output + checkpoints + plan_.flags + more_flags).program;
}

void deployment::wait_until_all_is_saved() {
  wait_until("all messages are saved", [&] {
    const auto has_ended = [](member& worker) { return worker.program.has_ended(); };
    if (std::ranges::all_of(workers_, has_ended)) throw std::runtime_error{"all workers have ended"};
    return all_is_saved();
  });
}

void deployment::finish(std::size_t verdict_count) {
  wait_until_all_is_saved();
  wait_until(std::to_string(verdict_count) + " verdicts are out", [&] { return verdicts().size() >= verdict_count; });
  for (const member& worker : workers_) worker.program.send(SIGTERM);
  for (member& worker : workers_) {
    const int status = status_of(worker.program);
    if (status != 0 && status != -SIGKILL) throw std::runtime_error{"a worker ended with " + std::to_string(status)};
  }
}

std::string deployment::checkpoints_of(int partition) const {
  return "checkpoints/" + group + '/' + topic + '-' + std::to_string(partition);
}

}  // namespace rig
