#include <cctype>
#include <fstream>
#include <random>

#include <fmt/format.h>

#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "report/report.hpp"
#include "sources/kafka/assignment.hpp"
#include "sources/source.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

constexpr auto between_commits = 500ms;

/// Of the group's checkpoints. Its name may be any text.
std::optional<std::filesystem::path> folder_of(const settings& options) {
  std::string name;
  for (const char c : options.kafka.group) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || (c == '.' && !name.empty());
    name += plain ? std::string{c} : fmt::format("%{:02X}", byte);
  }
  return options.checkpoint_dir ? std::optional(*options.checkpoint_dir / name) : std::nullopt;
}

/// A worker that can't load a partition's last checkpoint gives its verdicts again. So workers commit a *note* with
/// their offsets that says where their state is, and one that finds another note there stops. This gives a worker's
/// own. A folder's is made up by the first worker that uses it, since machines may know one folder by different paths.
std::string note_for(const std::optional<std::filesystem::path>& folder) {
  std::string note = fmt::format("{}-{:08x}", folder ? "folder" : "memory", std::random_device{}());
  if (!folder) return note;
  std::filesystem::create_directories(*folder);
  file_handle draft = file_handle::for_appending(*folder / note);
  draft.write(note);
  draft.sync();
  std::error_code another_was_first;
  std::filesystem::create_hard_link(draft.name(), *folder / "identity", another_was_first);
  std::filesystem::remove(draft.name());
  if (std::ifstream(*folder / "identity") >> note) return note;
  throw std::system_error(another_was_first, "cannot make a hard link in " + folder->string());
}

class worker {
 public:
  worker(const settings& options, const sink_list& sinks, const kafka::cluster& cluster)
      : shared_{options, sinks, {cluster, options.kafka.topic, options.kafka.group}, folder_of(options)} {}

  /// State that was only in memory ends here, so its note must not keep the next worker out.
  ~worker() {
    if (committing_.valid()) committing_.wait();
    if (in_touch_) shared_.member.commit(positions(), shared_.folder ? note_ : "");
  }

  run_result run() {
    join_group();
    while (stop_signal() == 0) {
      const bool idle = turns_without_messages_ >= assignments_.size();
      if (idle) turns_without_messages_ = 0;
      shared_.member.poll(idle ? 5ms : 0ms);
      shared_.partition_count = shared_.topic.partition_count();
      take_a_turn();
      const auto now = clock::now();
      commit_now_and_then(now);
      if (!progress_.due(now) || !progress_.show(now, status())) continue;
      const tallies so_far = totals();
      write_report(shared_.options, &so_far);
    }
    bool all_out = true;
    for (auto& [id, assigned] : assignments_) all_out = all_out && assigned.wind_up();
    return {.tallies = totals(), .finite = false, .cut_short = !all_out};
  }

 private:
  void join_group() {
    for (int round = 0; stop_signal() == 0 && shared_.topic.partition_count() == 0; ++round) {
      if (round == 100) log("waiting for Kafka and its topic " + shared_.options.kafka.topic);
      shared_.member.poll(10ms);
    }
    in_touch_ = stop_signal() == 0 && check_note(shared_.topic.partition_count());
    shared_.member.join([this](bool assigned, auto partitions) { rebalance(assigned, partitions); });
  }

  /// Some of the group's protocols move only a few partitions, and leave this worker its others.
  void rebalance(bool assigned, std::span<rd_kafka_topic_partition_t> changed) {
    for (const auto& each : changed) {
      if (assignments_.erase(each.partition) != 0) log(fmt::format("{}-{}: revoked", each.topic, each.partition));
    }
    if (!assigned) changed = {};
    const std::size_t held = std::max<std::size_t>(assignments_.size() + changed.size(), 1);
    const std::size_t share = shared_.options.memory_limit / held;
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

  /// False if the group does not answer.
  [[nodiscard]] bool check_note(std::size_t partition_count) const {
    const std::optional<std::string> found = shared_.member.committed_note(partition_count);
    if (!found || found->empty() || found == note_) return found.has_value();
    throw std::runtime_error(fmt::format(
        "the group {} has had a worker with {} --checkpoint-dir, whose verdicts this one would give again. Give all "
        "workers one shared folder, or start over with a new --group",
        shared_.options.kafka.group, found->starts_with("memory") ? "no" : "another"));
  }

  // The check comes first for a second reason. It waits while the group rebalances, and librdkafka before 2.10 gives up
  // all partitions if it is asked to commit meanwhile.
  void commit_now_and_then(seriate::processing_time now) {
    if (now < next_commit_ || (committing_.valid() && committing_.wait_for(0s) != std::future_status::ready)) return;
    if (committing_.valid()) in_touch_ = false, in_touch_ = committing_.get();  // It may throw.
    next_commit_ = now + between_commits;
    committing_ = std::async(std::launch::async, [this, saved = positions(), count = shared_.partition_count] {
      return check_note(count) && (shared_.member.commit(saved, note_), true);
    });
  }

  [[nodiscard]] std::map<kafka::partition_id, kafka::offset> positions() const {
    std::map<kafka::partition_id, kafka::offset> saved;
    for (const auto& [id, assigned] : assignments_) {
      if (const auto next = assigned.saved()) saved[id] = *next;
    }
    return saved;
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
  progress_log progress_{shared_.options.log_interval};
  const std::string note_ = note_for(shared_.folder);
  seriate::processing_time next_commit_{};
  std::future<bool> committing_;
  bool in_touch_ = false;  // with the group, at the last try
};

}  // namespace

run_result read_topic(const settings& options, const sink_list& sinks, const kafka::cluster& cluster) {
  if (!options.checkpoint_dir) {
    log("there is no --checkpoint-dir, so this worker must be alone in its group, and starts from the beginning");
  }
  return worker{options, sinks, cluster}.run();
}

}  // namespace validator
