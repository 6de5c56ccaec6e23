// The books of a `reorder_buffer`, which is stored as a log of the events that came.
//
// Events leave in order, so what is held is the log without what precedes the *floor*, the time of the last event that
// left. A block is dead once all its events do. The buffer can't list its events by arrival, so they are put into
// blocks as they come, and a file is emptied by reading its blocks back. A block's *place* is its number in that order.
#pragma once

#include <seriate/detail/checkpoint/table.hpp>
#include <seriate/detail/snapshot/fields.hpp>

namespace seriate::detail::checkpoint {

class event_log : public table {
 public:
  using table::table;

  bool write_changes(allowance& left) final {
    if (needs_all_ || held_ == 0) start_anew();
    while (!moving_.empty() && !left.is_spent()) move_blocks(left);
    for (; !left.is_spent(); pop_waiting()) {
      if (waiting_.empty()) close_block();
      if (waiting_.empty()) break;
      if (!is_alive(waiting_.front().facts)) continue;
      write(waiting_.front());
      left.spend(waiting_.front().facts.count, waiting_.front().bytes.size());
    }
    return moving_.empty() && waiting_.empty() && open_.facts.count == 0;
  }

  void write_notes() final {
    std::erase_if(stored_, [&](const auto& each) { return !is_alive(each.second); });
  }

  [[nodiscard]] std::uint64_t live_bytes() const noexcept final {
    return held_ * (logged_bytes_ / (logged_events_ + 1) + 1);
  }

  /// What is live in a block is known only once it has been read. That costs as much as if all of it were.
  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const noexcept final {
    std::uint64_t bytes = 0;
    for (const auto& [place, each] : stored_) bytes += each.file == file && is_alive(each) ? each.size : 0;
    return bytes;
  }

  void vacate(std::uint64_t end) final {
    for (const auto& [place, each] : stored_) {
      if (each.file < end) moving_.push_back(place);
    }
  }

 protected:
  using block_map = std::map<std::uint64_t, stored_block>;

  /// One that is still in memory.
  struct unwritten_block {
    block facts{};
    byte_buffer bytes{};
  };

  /// Logs all that the buffer holds.
  virtual void log_all() = 0;
  /// Adds the events of a stored block that have not left to `open_`.
  virtual void copy_live(byte_source& source) = 0;

  [[nodiscard]] bool has_left(ticks time) const noexcept { return floor_ && time < *floor_; }

  /// Call it after adding a new event to `open_`. Returns whether that has filled the block.
  bool count_event() {
    ++held_;
    if (!is_block_full()) return false;
    close_block();
    return true;
  }

  /// Between checkpoints that are far apart, most events come and go. Those of the future may keep their blocks alive,
  /// so the log is given up once it takes four times what is held, and 16 MiB.
  void bound_waiting() noexcept {
    while (!waiting_.empty() && !is_alive(waiting_.front().facts)) pop_waiting();
    if (waiting_bytes_ > 4 * live_bytes() + store_.sizes.backlog_bytes / 3) give_up();
  }

  /// Disowns all that has been logged. The next step logs all that is held then.
  void give_up() noexcept {
    clear_open();
    while (!waiting_.empty()) pop_waiting();
    stored_.clear();
    moving_.clear();
    first_place_ = next_place_;
    floor_.reset();
    held_ = 0;
    needs_all_ = true;
  }

  /// Gives the log up, and at once makes a new one.
  void start_anew() {
    const bool is_empty = held_ == 0 && !needs_all_;
    give_up();
    needs_all_ = false;
    if (!is_empty) log_all();
  }

  /// Writes or reads the log's share of the summary. Returns the id of the first file that counts, or 0. Earlier files
  /// have only blocks that are dead or have been moved.
  std::uint64_t transfer_summary(auto& archive) {
    const auto oldest = std::ranges::min_element(stored_, {}, [](const auto& each) { return each.second.file; });
    std::uint64_t first_id = stored_.empty() ? 0 : store_.at(oldest->second.file).id;
    snapshot::transfer(archive, "first_file", first_id);
    snapshot::transfer(archive, "first_block", first_place_);
    snapshot::transfer(archive, "next_block", next_place_);
    snapshot::transfer_optional(archive, "floor", floor_);
    snapshot::transfer(archive, "size", held_);
    return first_id;
  }

  /// Reads the log's share of the summary, and returns the blocks that count.
  const block_map& begin_loading(input_archive& summary, reader& from) {
    const auto first = std::ranges::find(from.files, transfer_summary(summary), &data_file::id);
    const auto first_file = static_cast<std::uint64_t>(first - from.files.begin());
    for (const stored_block& each : from.blocks_of(number, block_kind::entries)) {
      if (each.file < first_file || each.first < first_place_ || !is_alive(each)) continue;
      remember(each);
      count_logged(each.size, each.count);
    }
    return stored_;
  }

  unwritten_block open_;  // Events are added to this one.
  std::optional<ticks> floor_;
  std::uint64_t held_ = 0;
  bool needs_all_ = false;  // The log has been given up.

 private:
  [[nodiscard]] bool is_alive(const block& each) const noexcept { return !has_left(each.time); }
  [[nodiscard]] bool is_block_full() const noexcept { return open_.bytes.size() >= store_.sizes.block_bytes / 4; }

  void count_logged(std::uint64_t bytes, std::uint64_t events) noexcept {
    logged_bytes_ += bytes;
    logged_events_ += events;
  }

  void clear_open() noexcept {
    open_.facts = {};
    open_.bytes.cut_to(0);
  }

  SERIATE_NOINLINE void close_block() {
    if (open_.facts.count == 0) return;
    open_.facts.first = next_place_++;
    count_logged(open_.bytes.size(), open_.facts.count);
    waiting_bytes_ += waiting_.emplace_back(std::move(open_)).bytes.size();
    clear_open();
  }

  void pop_waiting() noexcept {
    waiting_bytes_ -= waiting_.front().bytes.size();
    waiting_.pop_front();
  }

  void write(unwritten_block& ready) {
    store_.begin_block().put(ready.bytes.data(), ready.bytes.size());
    ready.facts.table = number;
    remember(store_.end_block(ready.facts));
  }

  void remember(const stored_block& each) {
    if (!stored_.emplace(each.first, each).second) refuse_damaged("a table has a block twice");
  }

  /// Writes the live events of some neighbouring blocks as one, which takes the place of the first.
  void move_blocks(allowance& left) {
    close_block();
    open_.facts.first = moving_.front();
    auto next = stored_.find(moving_.front());
    do {
      if (const stored_block& old = next->second; is_alive(old)) {
        byte_source source = store_.open(old.file).read_block(old, scratch_);
        copy_live(source);
        left.spend(old.count, old.size);
      }
      next = stored_.erase(next);
      moving_.pop_front();
    } while (!moving_.empty() && next->first == moving_.front() && !left.is_spent() && !is_block_full());
    if (open_.facts.count != 0) write(open_);
    clear_open();
  }

  std::deque<unwritten_block> waiting_;
  std::uint64_t waiting_bytes_ = 0;
  byte_buffer scratch_;

  block_map stored_;                  // By place.
  std::deque<std::uint64_t> moving_;  // The places of those in files that are to go.
  std::uint64_t first_place_ = 0;     // Blocks before it are disowned.
  std::uint64_t next_place_ = 0;

  // These two give the average size of an event.
  std::uint64_t logged_bytes_ = 0;
  std::uint64_t logged_events_ = 0;
};

}  // namespace seriate::detail::checkpoint
