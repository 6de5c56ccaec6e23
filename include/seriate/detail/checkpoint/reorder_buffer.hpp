// How a checkpoint stores a `reorder_buffer`: as a log of the events that came.
//
// Events leave in order, so what is held is the log without what precedes the *floor*, the time of the last event that
// left. A block is dead once all its events do. The buffer can't list its events by arrival, so they are put into
// blocks as they come, and a file is emptied by reading its blocks back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/pieces.hpp>
#include <seriate/detail/checkpoint/table.hpp>
#include <seriate/detail/snapshot/reorder_buffer.hpp>

namespace seriate::detail::checkpoint {

/// Fills one block of events in memory. The block is a row of *runs*: a count, and an archive with so many events.
template <class Part>
class event_block : pinned {
  using event_type = typename Part::event_type;

 public:
  explicit event_block(byte_buffer spare) : bytes(std::move(spare)) { bytes.cut_to(0); }

  SERIATE_INLINE void add(const event_type& event, ticks time) {
    // This event may have the address of an earlier one, and Boost would then take it for that one.
    if (!events_ || archive_->tracks_addresses()) [[unlikely]] {
      begin_run();
    }
    events_->write_one(event);
    ++in_run_;
    std::memcpy(bytes.data() + count_at_, &in_run_, sizeof in_run_);
    ++facts.count;
    facts.time = greater(facts.time, time);
  }

  byte_buffer bytes;
  block facts{.kind = block_kind::entries};

 private:
  SERIATE_NOINLINE void begin_run() {
    count_at_ = bytes.size();
    in_run_ = 0;
    bytes.extend(sizeof in_run_);
    snapshot::write_heading<Part>(archive_.emplace(bytes));
    events_.emplace(*archive_, "events");
  }

  std::optional<output_archive> archive_;
  std::optional<snapshot::item_writer<event_type, output_archive>> events_;
  std::size_t count_at_ = 0;
  std::uint32_t in_run_ = 0;
};

template <class Part, class Core = core_in<Part>>
class queue_table final : public observing_table<Core, queue_observer<typename Part::event_type>> {
  using event_type = typename Part::event_type;
  using base = typename queue_table::observing_table;
  using base::core_;
  using base::store_;

 public:
  using base::base;

  static std::size_t items_in(const Part& buffer) noexcept { return buffer.size(); }

  void start(Part& buffer) {
    this->observe(checkpoint::core_of(buffer));
    needs_all_ = true;
    if (buffer.empty()) start_anew();
  }

  void added(std::span<const event_type> events) noexcept override {
    this->changes_ += events.size();
    if (needs_all_) return;
    this->or_lose([&] {
      for (const event_type& event : events) {
        const ticks time = core_->time_of(event);
        if (floor_ && time <= *floor_ && (time < *floor_ || Core::breaks_ties)) [[unlikely]] {
          // After a flush an event may precede one that has left, and the log can't express that.
          needs_all_ = held_ != 0;
          if (needs_all_) return;
          start_anew();
        }
        log(event, time);
      }
    });
  }

  void leaving(std::span<const event_type> events) noexcept override {
    if (events.empty()) return;
    floor_ = core_->time_of(events.back());
    held_ -= lesser<std::uint64_t>(held_, events.size());
  }

  bool write_changes(allowance& left) override {
    if (needs_all_) log_all();
    if (held_ == 0) start_anew();
    while (!moving_.empty() && left.items_left() != 0) move_blocks(left);
    if (waiting_.empty()) close_block();
    while (!waiting_.empty() && left.items_left() != 0) {
      const waiting_block& next = waiting_.front();
      if (is_alive(next.facts)) {
        store(next.facts, next.bytes);
        left.spend(next.facts.count, next.bytes.size());
      }
      pop_waiting();
      if (waiting_.empty()) close_block();
    }
    return moving_.empty() && waiting_.empty();
  }

  void write_notes() override {
    std::erase_if(stored_, [&](const auto& each) { return !is_alive(each.second) && forget(each.second); });
  }

  [[nodiscard]] std::uint64_t live_bytes() const noexcept override { return held_ * bytes_per_event(); }

  /// What is live in a block is known only once it has been read. That costs as much as if all of it were.
  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const noexcept override {
    const auto found = files_.find(file);
    return found == files_.end() || (floor_ && found->second.time < *floor_) ? 0 : found->second.bytes;
  }

  void vacate(std::uint64_t end) override {
    for (const auto& [place, each] : stored_) {
      if (each.file < end) moving_.push_back(place);
    }
  }

  void write_summary(output_archive& archive, const Part& buffer) const {
    snapshot::write(archive, "first_file", files_.empty() ? std::uint64_t{0} : store_.id_of(files_.begin()->first));
    snapshot::write(archive, "first_block", first_place_);
    snapshot::write(archive, "next_block", next_place_);
    if (snapshot::write_presence(archive, floor_)) snapshot::write(archive, "floor", *floor_);
    snapshot::write(archive, "size", std::uint64_t{buffer.size()});
    snapshot::write_progress(archive, buffer.progress());
  }

  void load(input_archive& summary, std::uint32_t /*version*/, reader& from, Part& buffer) {
    const auto first_id = snapshot::read<std::uint64_t>(summary, "first_file");
    first_place_ = snapshot::read<std::uint64_t>(summary, "first_block");
    next_place_ = snapshot::read<std::uint64_t>(summary, "next_block");
    if (snapshot::read_presence(summary)) floor_ = snapshot::read<ticks>(summary, "floor");
    held_ = snapshot::read<std::uint64_t>(summary, "size");
    const auto progress = snapshot::read_progress<typename Part::time_type>(summary);
    Core& core = checkpoint::core_of(buffer);

    // Earlier files have only blocks that are dead or have been moved.
    const auto first_file =
        static_cast<std::uint64_t>(std::ranges::find(from.files(), first_id, &data_file::id) - from.files().begin());
    for (const stored_block& each : from.blocks_of(this->number())) {
      if (each.file >= first_file && each.first >= first_place_ && is_alive(each)) remember(each);
    }
    buffer.restore(progress);
    for (const auto& [place, each] : stored_) {
      read_live(core, from.read(each), [&](std::span<event_type> run) { buffer.restore(snapshot::hand_over(run)); });
    }
    // Of the events at the floor itself, the first in order have left.
    while (buffer.size() > held_) {
      buffer.flush([](std::span<event_type> /*left_before*/) {}, buffer.size() - static_cast<std::size_t>(held_));
    }
    if (buffer.size() != held_) refuse_damaged("a table lacks events");
    buffer.restore(progress);
    this->observe(core);
  }

 private:
  struct waiting_block {
    block facts;
    byte_buffer bytes;
  };

  /// This table's blocks in one file.
  struct share {
    std::uint64_t bytes = 0;
    ticks time = 0;
  };

  [[nodiscard]] bool is_alive(const block& each) const noexcept { return !floor_ || each.time >= *floor_; }
  [[nodiscard]] std::uint64_t bytes_per_event() const noexcept { return logged_bytes_ / (logged_events_ + 1) + 1; }

  SERIATE_INLINE void log(const event_type& event, ticks time) {
    if (!open_) [[unlikely]] {
      open_.emplace(std::move(spare_));
    }
    open_->add(event, time);
    ++held_;
    if (open_->bytes.size() >= store_.sizes().block_bytes / 4) [[unlikely]] {
      close_block();
      bound_waiting();
    }
  }

  SERIATE_NOINLINE void close_block() {
    if (!open_) return;
    open_->facts.first = next_place_++;
    waiting_.push_back({open_->facts, std::move(open_->bytes)});
    waiting_bytes_ += waiting_.back().bytes.size();
    logged_bytes_ += waiting_.back().bytes.size();
    logged_events_ += open_->facts.count;
    open_.reset();
  }

  /// Between checkpoints that are far apart, most events come and go. Those of the future may keep their blocks alive.
  void bound_waiting() {
    while (!waiting_.empty() && !is_alive(waiting_.front().facts)) pop_waiting();
    if (waiting_bytes_ <= 4 * live_bytes() + store_.sizes().sync_bytes) return;
    needs_all_ = true;
    while (!waiting_.empty()) pop_waiting();
  }

  void pop_waiting() noexcept {
    waiting_bytes_ -= waiting_.front().bytes.size();
    spare_ = std::move(waiting_.front().bytes);
    waiting_.pop_front();
  }

  /// Disowns all that has been logged.
  void start_anew() noexcept {
    open_.reset();
    while (!waiting_.empty()) pop_waiting();
    stored_.clear();
    files_.clear();
    moving_.clear();
    first_place_ = next_place_;
    floor_.reset();
    held_ = 0;
    needs_all_ = false;
  }

  void log_all() {
    start_anew();
    core_->for_each_span([&](std::span<const event_type> events) {
      for (const event_type& event : events) log(event, core_->time_of(event));
    });
  }

  void store(block facts, const byte_buffer& bytes) {
    store_.begin_block().put_all(bytes.bytes());
    facts.table = this->number();
    facts.checksum = snapshot::checksum(bytes.data(), bytes.size());  // For reading it back.
    remember(store_.end_block(facts));
  }

  void remember(const stored_block& each) {
    share& in_file = files_[each.file];
    if (!stored_.emplace(each.first, each).second) refuse_damaged("a table has a block twice");
    in_file.bytes += each.size;
    in_file.time = greater(in_file.time, each.time);
    if (core_ != nullptr) return;
    logged_bytes_ += each.size;
    logged_events_ += each.count;
  }

  bool forget(const stored_block& each) noexcept {
    const auto in_file = files_.find(each.file);
    in_file->second.bytes -= each.size;
    if (in_file->second.bytes == 0) files_.erase(in_file);
    return true;
  }

  /// Passes on a block's events that are not before the floor, in spans.
  void read_live(const Core& core, memory_source source, auto receive) const {
    const auto is_live = [&](const event_type& event) { return !floor_ || core.time_of(event) >= *floor_; };
    while (source.left() != 0) {
      const auto count = source.get<std::uint32_t>();
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      snapshot::item_reader<event_type, input_archive> events(archive, "events");
      read_pieces(events, count, [&](std::span<event_type> piece) { for_each_run(piece, is_live, receive); });
      source = archive.source();
    }
  }

  /// Writes the live events of some neighbouring blocks as one, which takes the place of the first.
  void move_blocks(allowance& left) {
    event_block<Part> merged({});
    merged.facts.first = moving_.front();
    std::optional<data_reader> source;
    std::uint64_t source_file = 0;
    auto next = stored_.find(moving_.front());
    do {
      const stored_block old = next->second;
      if (is_alive(old)) {
        if (!source || source_file != old.file) source.emplace(store_.open(old.file));
        source_file = old.file;
        read_live(*core_, source->read_block(old, scratch_), [&](std::span<event_type> run) {
          for (const event_type& event : run) merged.add(event, core_->time_of(event));
        });
        left.spend(old.count, old.size);
      }
      forget(old);
      next = stored_.erase(next);
      moving_.pop_front();
    } while (!moving_.empty() && next->first == moving_.front() && left.items_left() != 0 &&
             merged.bytes.size() < store_.sizes().block_bytes / 4);
    if (merged.facts.count != 0) store(merged.facts, merged.bytes);
  }

  std::optional<event_block<Part>> open_;
  std::deque<waiting_block> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  byte_buffer spare_;
  window scratch_;

  std::map<std::uint64_t, stored_block> stored_;  // By their places in the order of arrival.
  std::map<std::uint64_t, share> files_;
  std::deque<std::uint64_t> moving_;  // The places of those in files that are to go.
  std::uint64_t first_place_ = 0;     // Blocks before it are disowned.
  std::uint64_t next_place_ = 0;

  std::optional<ticks> floor_;
  std::uint64_t held_ = 0;
  std::uint64_t logged_bytes_ = 0;
  std::uint64_t logged_events_ = 0;
  bool needs_all_ = false;  // The log has been given up, and the next step makes a new one of all that is held.
};

template <class... Types>
struct table_for<reorder_buffer<Types...>> {
  using type = queue_table<reorder_buffer<Types...>>;
};

}  // namespace seriate::detail::checkpoint
