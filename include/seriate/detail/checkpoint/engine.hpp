// Gathers checkpoints, on the thread that changes the parts.
//
// Each large container has a table, which hears of its changes. Once a checkpoint is begun, each step writes some of
// what has changed, and always more than has changed since the step before. The step that leaves nothing is the
// checkpoint's moment: it writes the parts, in which each such container is only a summary and its table's number. So
// nothing is ever copied to preserve it, and no work of a checkpoint's is done inside a push.
#pragma once

#include <functional>

#include <seriate/detail/checkpoint/keyed_table.hpp>
#include <seriate/detail/checkpoint/queue_table.hpp>
#include <seriate/detail/checkpoint/record_table.hpp>

namespace seriate::detail::checkpoint {

class engine : pinned {
 public:
  using save_function = std::function<void(output_archive&)>;
  using load_function = std::function<void(input_archive&, byte_source&)>;

  engine(std::shared_ptr<folder> place, const tuning& sizes, const reader& found, save_function save_parts)
      : store_(std::move(place), sizes, found),
        save_parts_(std::move(save_parts)),
        tables_made_(found.start.tables_made) {}

  [[nodiscard]] const store& files() const noexcept { return store_; }
  [[nodiscard]] bool is_gathering() const noexcept { return is_gathering_; }

  /// Has `load_parts` read the parts of the checkpoint that was found.
  void load(reader& found, const load_function& load_parts) {
    reader_ = &found;
    byte_source source = found.parts();
    input_archive archive(source);
    archive.owner = this;
    load_parts(archive, source);
  }

  /// Gives the containers their tables now, while they are likely to be small.
  void find_containers() {
    only_looks_ = true;
    const scope_exit done([&] { only_looks_ = false; });
    write_parts();
  }

  void begin() noexcept {
    if (std::exchange(is_gathering_, true)) return;
    is_planned_ = has_started_over_ = false;
    for (const auto& each : tables_) each->changes = each->laps = 0;
  }

  /// Whether the disk is so far behind that a step would add little or nothing.
  [[nodiscard]] bool is_held_up() const noexcept {
    return has_two_unfinished() || store_.disk->backlog > store_.sizes.backlog_bytes;
  }

  /// Returns whether it took the checkpoint. It calls `prepare` before it reads the parts.
  bool step(auto& prepare) {
    for (const auto& each : tables_) each->check_at_rest();
    if (has_two_unfinished()) {
      for (const auto& each : tables_) each->changes = 0;
      return false;
    }
    allowance left{is_held_up() ? 0 : store_.sizes.step_items, store_.sizes.step_bytes};
    if (!write_changes(left)) return false;
    if (!std::exchange(is_planned_, true) && plan_cleaning() && !write_changes(left)) return false;
    prepare();
    return take();
  }

  /// Writes a container into the head: the number of its table and its summary, or 0 and all of it.
  template <class Part>
  void serialize_container(output_archive& archive, Part& part) {
    table_of<Part>* const stored = table_to_write(part);
    snapshot::write_count(archive, "table", stored != nullptr ? stored->number : 0);
    if (stored != nullptr) {
      snapshot::write_heading<Part>(archive);
      stored->write_summary(archive, part);
    } else if (!only_looks_ && !must_start_over_) {
      snapshot::serialize_whole(archive, part);
    }
  }

  template <class Part>
  void serialize_container(input_archive& archive, Part& part) {
    const std::uint64_t number = snapshot::read_count(archive, "table");
    if (number == 0) return snapshot::serialize_whole(archive, part);
    snapshot::replace_state(archive, part, [&](Part& loaded, std::uint32_t /*version*/) {
      auto stored = std::make_unique<table_of<Part>>(store_, number, loaded);
      stored->load(archive, *reader_, loaded);
      stored->observe();
      tables_.push_back(std::move(stored));
    });
  }

 private:
  /// Files are cleaned once they take this many tenths of what is live.
  static constexpr std::uint64_t tolerated_tenths = 19;
  /// For each byte that dies, so many live ones may be written again. Those are on the disk twice for a moment, and the
  /// files reach 1.9 + 1/4 times what is live if the oldest are wholly so.
  static constexpr std::uint64_t cleaning_pace = 4;

  [[nodiscard]] bool has_two_unfinished() const noexcept { return store_.taken() >= store_.disk->finished + 2; }

  std::uint64_t sum(auto measure) const {
    std::uint64_t total = 0;
    for (const auto& each : tables_) total += measure(*each);
    return total;
  }

  [[nodiscard]] std::uint64_t live_bytes() const {
    return sum([](const table& each) { return each.live_bytes(); });
  }

  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const {
    return sum([&](const table& each) { return each.live_bytes_in(file); });
  }

  /// A table that throws is in no known state.
  static void or_lose(table& subject, auto work) {
    scope_exit lose([&] { subject.is_lost = true; });
    work();
    lose.dismiss();
  }

  bool write_changes(allowance& left) {
    std::erase_if(tables_, [](const auto& each) { return each->is_lost; });
    store_.fit_files_to(live_bytes());
    bool all_written = true;
    for (const auto& each : tables_) {
      // A change can cost more than one item, so the rate doubles until the table catches up.
      left.owed = std::exchange(each->changes, 0) << (1 + (std::min)(each->laps, 16U));
      or_lose(*each, [&] { all_written = each->write_changes(left) && all_written; });
    }
    return all_written;
  }

  /// Chooses the oldest files to be emptied by this checkpoint, and returns whether there are any.
  bool plan_cleaning() {
    const std::uint64_t live = live_bytes();
    const std::uint64_t tolerated = live / 10 * tolerated_tenths + store_.sizes.smallest_file;
    std::uint64_t total = store_.total_size();
    const std::uint64_t dead = total - (std::min)(total, live);
    credit_ = total <= tolerated ? 0 : credit_ + cleaning_pace * (dead - (std::min)(dead, dead_before_));

    // Each start begins a file, so there can also be too many small ones.
    const std::uint64_t most_files = store_.sizes.most_files + total / store_.sizes.largest_file;
    unsigned for_free = store_.end_file() - store_.first_file() > most_files ? 2 : 0;
    std::uint64_t end = store_.first_file();
    bool any_live = false;
    for (; end < store_.end_file() && store_.is_on_disk(end); ++end) {
      const std::uint64_t cost = live_bytes_in(end);
      if (for_free != 0) {
        --for_free;
      } else if (cost == 0 || (total > tolerated && cost <= credit_)) {
        credit_ -= cost;
      } else {
        break;
      }
      total -= store_.at(end).size - (std::min)(cost, store_.at(end).size);
      any_live = any_live || cost != 0;
    }
    dead_before_ = total - (std::min)(total, live);
    if (!any_live) return false;
    store_.close_files(end);
    for (const auto& each : tables_) or_lose(*each, [&] { each->vacate(end); });
    return true;
  }

  static void write_all(table& subject) {
    subject.changes = 0;
    or_lose(subject, [&] {
      allowance unlimited{UINT64_MAX, UINT64_MAX};
      subject.write_changes(unlimited);
      subject.write_notes();
    });
  }

  bool take() {
    std::erase_if(tables_, [](const auto& each) { return each->is_lost; });
    for (const auto& each : tables_) write_all(*each);  // `prepare` may have changed something.
    byte_buffer head = write_parts();
    if (must_start_over_) {
      has_started_over_ = true;
      return false;
    }
    std::uint64_t first_needed = store_.first_file();
    while (first_needed < store_.end_file() && live_bytes_in(first_needed) == 0) ++first_needed;
    store_.commit(std::move(head), first_needed, tables_made_);
    is_gathering_ = false;
    return true;
  }

  byte_buffer write_parts() {
    for (const auto& each : tables_) each->is_met = false;
    must_start_over_ = false;
    byte_buffer head;
    head.extend(sizeof(head_start));
    output_archive archive(head);
    archive.owner = this;
    save_parts_(archive);
    std::erase_if(tables_, [](const auto& each) { return !each->is_met; });
    return head;
  }

  /// The table that has all of the container, or null if it has to be written whole.
  template <class Part>
  table_of<Part>* table_to_write(Part& part) {
    const bool is_large = table_of<Part>::items_in(part) >= store_.sizes.large_table;
    const bool deserves_one = is_large || tables_.size() < store_.sizes.most_tables;
    if (core_access::of(part).peek() == nullptr && !deserves_one) return nullptr;

    auto& core = core_access::of(part).get();
    refuse_callback(core.in_callback());
    if (auto* const found = static_cast<table_of<Part>*>(core.observer().get())) return meet(*found) ? found : nullptr;
    if (!deserves_one) return nullptr;
    auto made = std::make_unique<table_of<Part>>(store_, ++tables_made_, part);
    made->start();
    made->observe();
    made->is_met = true;
    tables_.push_back(std::move(made));
    // Writing it whole would be a pause. But a `serialize` that makes a new one each time must not be waited for.
    if (is_large && !has_started_over_) must_start_over_ = true;
    return nullptr;
  }

  /// Returns whether the table can stand for its container. It may be another checkpointer's, or be met twice.
  bool meet(table& found) {
    if (!found.belongs_to(store_) || std::exchange(found.is_met, true) || found.is_lost) return false;
    if (found.changes != 0) write_all(found);  // A `stream` empties its inbox as it is saved.
    return true;
  }

  store store_;
  save_function save_parts_;
  std::vector<std::unique_ptr<table>> tables_;
  std::uint64_t tables_made_;
  reader* reader_ = nullptr;  // Valid during `load`.

  std::uint64_t credit_ = 0;       // How many live bytes cleaning may write again.
  std::uint64_t dead_before_ = 0;  // The bytes that nothing needed after the last checkpoint.

  bool is_gathering_ = false;
  bool is_planned_ = false;
  bool only_looks_ = false;
  bool must_start_over_ = false;  // The parts have a large container that no table has written yet.
  bool has_started_over_ = false;
};

template <class Archive, class Part>
void serialize_with_table(Archive& archive, Part& part) {
  archive.owner->serialize_container(archive, part);
}

/// Is initialised at the start of any program in which the `serialize` below has been compiled for these types.
template <class Archive, class Part>
inline const bool gets_a_table =
    (snapshot::serialize_in_head<Archive, Part> = &serialize_with_table<Archive, Part>, true);

/// This is found through the archive's type, and preferred to the `serialize` for any archive. An archive has no owner
/// while it is used for a block, so a container inside an event or a row is written whole.
template <template <class> class Archive, snapshot::has_table Part>
void serialize(Archive<engine>& archive, Part& part, unsigned /*version*/) {
  static_cast<void>(gets_a_table<Archive<engine>, Part>);
  archive.owner == nullptr ? snapshot::serialize_whole(archive, part) : serialize_with_table(archive, part);
}

}  // namespace seriate::detail::checkpoint
