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

deployment::deployment(int partitions, lines flags, const std::string& properties)
    : topic{cluster.create_topic(partitions)}, partitions_{partitions}, flags_{std::move(flags)} {
  write_file("kafka.properties", "heartbeat.interval.ms=200\nsession.timeout.ms=" +
                                     std::to_string(cluster.session_timeout().count()) + '\n' + properties);
}

deployment::~deployment() {
  if (std::uncaught_exceptions() > 0) std::cerr << logs();
}

process& deployment::add_worker(const lines& more_flags) {
  const lines input{"--kafka", cluster.address(), "--topic", topic, "--group", group};
  const lines files{"--kafka-config", "kafka.properties", "--output", "verdicts", "--rejects", "rejects"};
  const lines checkpoints{"--checkpoint-dir", "checkpoints", "--checkpoint-interval", "200ms"};
  return workers_.emplace_back(input + files + checkpoints + flags_ + more_flags);
}

void deployment::freeze(const process& worker) const {
  auto verdict_file = validator::file_handle::for_appending("verdicts");
  auto reject_file = validator::file_handle::for_appending("rejects");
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
    worker.send(SIGTERM);
  }
  for (process& worker : workers_) {
    const int status = status_of(worker);
    if (status != 0 && status != -SIGKILL) throw std::runtime_error{"a worker ended with " + std::to_string(status)};
  }
}

lines deployment::verdicts() const { return sorted(split_lines(read_file("verdicts"))); }

std::string deployment::logs() const {
  std::string all;
  for (const process& worker : workers_) all += "--- a worker's log\n" + worker.err();
  return all;
}

std::string deployment::checkpoints_of(int partition) const {
  return "checkpoints/" + group + '/' + topic + '-' + std::to_string(partition);
}

}  // namespace rig
