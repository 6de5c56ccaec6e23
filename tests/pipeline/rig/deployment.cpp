#include "rig/deployment.hpp"

#include <csignal>
#include <exception>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "program/file_handle.hpp"
#include "rig/scenario.hpp"

namespace rig {

deployment::deployment(int partitions, strings flags, const std::string& properties)
    : topic{cluster.create_topic(partitions)}, partitions_{partitions}, flags_{std::move(flags)} {
  write_file(folder / "kafka.properties", "heartbeat.interval.ms=200\nsession.timeout.ms=" +
                                              std::to_string(cluster.session_timeout().count()) + '\n' + properties);
}

deployment::~deployment() {
  if (std::uncaught_exceptions() > 0) std::cerr << logs();
}

process& deployment::add_worker(const strings& more_flags) {
  const strings input{"--kafka", cluster.address(), "--topic", topic, "--group", group};
  const strings files{"--kafka-config", folder / "kafka.properties", "--output", folder / "verdicts",
                      "--rejects",      folder / "rejects"};
  const strings checkpoints{"--checkpoint-dir", folder / "checkpoints", "--checkpoint-interval", "200ms"};
  return workers_.emplace_back(strings{validator_program} + input + files + checkpoints + flags_ + more_flags);
}

void deployment::freeze(const process& worker) const {
  auto verdict_file = validator::file_handle::for_appending(folder / "verdicts");
  auto reject_file = validator::file_handle::for_appending(folder / "rejects");
  const std::scoped_lock verdict_lock{verdict_file};
  const std::scoped_lock reject_lock{reject_file};
  worker.freeze();
}

void deployment::send(const messages& batch) {
  cluster.send(topic, batch);
  sent_ += std::ssize(batch);
}

void deployment::wait_until_all_is_saved() {
  wait_until("all " + std::to_string(sent_) + " messages are saved", [&] { return saved() == sent_; });
}

void deployment::finish() {
  wait_until_all_is_saved();
  for (process& worker : workers_) {
    if (worker.running()) worker.signal(SIGTERM);
  }
  for (process& worker : workers_) {
    const int status = worker.wait();
    if (status != 0 && status != 128 + SIGKILL)
      throw std::runtime_error{"a worker ended with " + std::to_string(status)};
  }
}

strings deployment::verdicts() const { return sorted(lines_of(read_file(folder / "verdicts"))); }

std::string deployment::logs() const {
  std::string all;
  for (const process& worker : workers_) all += "--- a worker's log\n" + worker.errors();
  return all;
}

std::string deployment::checkpoints_of(int partition) const {
  return folder / ("checkpoints/" + group + '/' + topic + '-' + std::to_string(partition));
}

}  // namespace rig
