#include "sources/kafka/kafka_source.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include "program/log.hpp"
#include "program/stop_signal.hpp"
#include "sources/kafka/assignment.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

class worker {
 public:
  worker(const run_context& context, const kafka_input& input)
      : shared_{context, input}, progress_{context.options.log_interval} {}

  run_result run() {
    join_group();
    while (stop_signal() == 0) {
      const bool idle = turns_without_messages_ >= assignments_.size();
      if (idle) turns_without_messages_ = 0;
      shared_.member.poll(idle ? 5ms : 0ms);
      shared_.partition_count = shared_.topic.partition_count();
      take_a_turn();
      show_progress();
    }
    bool all_out = true;
    for (auto& [id, assigned] : assignments_) all_out = all_out && assigned.wind_up();
    return {.tallies = totals(), .finite = false, .cut_short = !all_out};
  }

 private:
  void join_group() {
    for (int round = 0; stop_signal() == 0 && shared_.topic.partition_count() == 0; ++round) {
      if (round == 100) log("waiting for Kafka and its topic " + shared_.input.topic);
      shared_.member.poll(10ms);
    }
    shared_.member.join([this](bool assigned, auto partitions) { rebalance(assigned, partitions); });
  }

  /// Some of the group's protocols move only a few partitions, and leave this worker its others.
  void rebalance(bool assigned, std::span<rd_kafka_topic_partition_t> changed) {
    for (const auto& each : changed) {
      if (assignments_.erase(each.partition) != 0) log(fmt::format("{}-{}: revoked", each.topic, each.partition));
    }
    if (!assigned) changed = {};
    const std::size_t held = std::max<std::size_t>(assignments_.size() + changed.size(), 1);
    const std::size_t share = shared_.run.options.memory_limit / held;
    for (auto& [id, kept] : assignments_) kept.set_memory_limit(share);
    for (auto& each : changed) {
      const assignment& made = assignments_.try_emplace(each.partition, shared_, each.partition, share).first->second;
      each.offset = made.position().start();
    }
  }

  /// One partition at a time, because a sink can take long to fail, and the group must hear from this worker meanwhile.
  void take_a_turn() {
    if (assignments_.empty()) return;
    auto next = assignments_.upper_bound(last_turn_);
    if (next == assignments_.end()) next = assignments_.begin();
    last_turn_ = next->first;
    const std::size_t count = next->second.work();
    messages_ += count;
    turns_without_messages_ = count == 0 ? turns_without_messages_ + 1 : 0;
  }

  void show_progress() {
    const auto now = clock::now();
    if (progress_.due(now)) progress_.show(now, status());
    const duration interval = shared_.run.options.log_interval;
    if (interval > 0s && now - last_report_ >= interval) {
      last_report_ = now;
      shared_.run.on_progress(totals());
    }
  }

  [[nodiscard]] run_status status() const {
    run_status sum{.lines = messages_, .lag_unit = "messages"};
    for (const auto& [id, assigned] : assignments_) {
      if (const auto lag = assigned.lag()) sum.lag = sum.lag.value_or(0) + *lag;
      const partition* state = assigned.state();
      if (state == nullptr) continue;
      sum.events_held += state->events_held();
      if (const auto mark = state->watermark()) sum.watermark = std::min(sum.watermark.value_or(*mark), *mark);
    }
    return sum;
  }

  /// Of the partitions that this worker has now, since their first offsets.
  [[nodiscard]] tallies totals() const {
    tallies sum;
    for (const auto& [id, assigned] : assignments_) {
      if (const partition* state = assigned.state()) sum += state->tallies();
    }
    return sum;
  }

  workbench shared_;
  std::map<kafka::partition_id, assignment> assignments_;
  kafka::partition_id last_turn_ = -1;
  std::size_t turns_without_messages_ = 0;
  std::uint64_t messages_ = 0;
  progress_log progress_;
  seriate::processing_time last_report_ = clock::now();
};

}  // namespace

run_result read_topic(const run_context& context, const kafka_input& input) {
  if (!context.options.checkpoint_dir) {
    log("there is no --checkpoint-dir, so each start and each rebalance judges the topic again from its beginning");
  }
  return worker{context, input}.run();
}

}  // namespace validator
