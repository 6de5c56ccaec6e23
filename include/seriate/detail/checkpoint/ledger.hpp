// For a container of numbered records: which have changed, and where each is stored.
//
// A record is stored as an *entry*, and entries get rising *serials*. When a record changes or leaves, its entry
// *dies*: the serial goes into a block of deaths. Loading reads those first, and then takes the entries that are still
// alive. Nothing stored depends on a record's number, which is another after a restart.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/arrays.hpp>
#include <seriate/detail/checkpoint/table.hpp>

namespace seriate::detail::checkpoint {

/// Where a record is stored.
struct slot {
  std::uint64_t serial = 0;  ///< Zero if it is not.
  std::uint32_t bytes = 0;   ///< How much of what is stored it still needs.
  std::uint32_t events = 0;  ///< Of a key: how many of its first events need no writing.
};

class ledger {
 public:
  ledger(store& files, std::uint64_t table_number) noexcept : store_(files), table_(table_number) {}

  bit_set changed;
  paged_array<slot> by_id;

  [[nodiscard]] std::uint64_t next_serial() const noexcept { return next_serial_; }
  std::uint64_t take_serial() noexcept { return next_serial_++; }

  [[nodiscard]] std::uint64_t live_bytes() const noexcept { return live_bytes_; }

  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const noexcept {
    const auto found = std::ranges::lower_bound(shares_, file, {}, &share::file);
    return found != shares_.end() && found->file == file ? found->live_bytes : 0;
  }

  /// Says which file the next entries are in.
  void enter_file(std::uint64_t file) {
    if (shares_.empty() || shares_.back().file != file) shares_.push_back({file, next_serial_, 0});
  }

  /// Sets how many bytes a stored record needs. They count for the file of its entry, which no later file outlives.
  SERIATE_INLINE void set_bytes(slot& stored, std::uint64_t bytes) noexcept {
    change_bytes(stored, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(bytes, 1, most_bytes)));
  }

  SERIATE_INLINE void kill(slot& stored) {
    if (stored.serial == 0) return;
    // Each is stored as its distance from the one before, with the sign in the lowest bit.
    const std::uint64_t distance = stored.serial - std::exchange(last_death_, stored.serial);
    deaths_.put_number(distance << 1 ^ (0 - (distance >> 63)));
    ++death_count_;
    change_bytes(stored, 0);
    stored = {};
  }

  void write_deaths() {
    if (death_count_ == 0) return;
    store_.begin_block().put_all(deaths_.bytes());
    store_.end_block({.kind = block_kind::deaths, .table = table_, .count = death_count_});
    deaths_.cut_to(0);
    death_count_ = last_death_ = 0;
  }

  void vacate(std::uint64_t end_file) noexcept {
    const auto kept = std::ranges::lower_bound(shares_, end_file, {}, &share::file);
    const bool any_live = std::any_of(shares_.begin(), kept, [](const share& each) { return each.live_bytes != 0; });
    const std::uint64_t first_kept = kept == shares_.end() ? next_serial_ : kept->first_serial;
    vacate_below_ = any_live ? first_kept : 0;
    searched_ = 0;
  }

  /// Whether a record's entry is in a file that is to go.
  [[nodiscard]] bool must_move(const slot& stored) const noexcept {
    return stored.serial != 0 && stored.serial < vacate_below_;
  }

  /// Works through the changed records by rising number. `write_block()` writes a block of them, by calling
  /// `for_each_changed`. `on_vacated(id)` hears of each record that counts as changed only because its file is to go.
  /// Returns whether none is left.
  bool write_changes(allowance& left, auto on_vacated, auto write_block) {
    search_vacated(left, on_vacated);
    while (changed.count() != 0 && left.items_left() != 0) {
      write_block();
      if (deaths_.size() >= store_.sizes().block_bytes) write_deaths();
    }
    return changed.count() == 0 && vacate_below_ == 0;
  }

  /// Calls `write(id)`, which returns whether it has finished that record, until the block or the allowance ends.
  /// `prefetch(id, nearness)` hears of each twice before that.
  SERIATE_INLINE void for_each_changed(allowance& left, unsigned& laps, auto prefetch, auto write) {
    std::size_t farther = cursor_;
    std::size_t nearer = cursor_;
    const auto look_ahead = [&](std::size_t& ahead, bool is_near) SERIATE_INLINE_LAMBDA {
      if (ahead = changed.next(ahead); ahead < changed.size()) prefetch(static_cast<std::uint32_t>(ahead++), is_near);
    };
    for (std::size_t lead = 0; lead < 16; ++lead) look_ahead(farther, false);
    for (std::size_t lead = 0; lead < 8; ++lead) look_ahead(nearer, true);

    while (changed.count() != 0 && left.items_left() != 0 && store_.block_size() < store_.sizes().block_bytes) {
      if (cursor_ = changed.next(cursor_); cursor_ == changed.size()) {
        cursor_ = farther = nearer = 0;
        ++laps;
        continue;
      }
      look_ahead(farther, false);
      look_ahead(nearer, true);
      if (write(static_cast<std::uint32_t>(cursor_))) changed.remove(cursor_++);
    }
  }

  /// For the moment when no record is changed.
  void tidy(std::size_t id_limit) noexcept {
    cursor_ = 0;
    by_id.shrink_to(id_limit);
    while (!shares_.empty() && shares_.front().file < store_.first_file()) shares_.erase(shares_.begin());
    recent_share_ = 0;
  }

  /// Calls `read_block(source, block, is_alive)` for each block of entries. That takes the serial of each entry.
  void load(reader& from, std::uint64_t stored_next_serial, auto read_block) {
    const std::vector<stored_block>& blocks = from.blocks_of(table_);
    const auto entries = [](const block& each) { return each.kind == block_kind::entries; };
    const auto first = std::ranges::find_if(blocks, entries);
    const std::uint64_t lowest = first == blocks.end() ? stored_next_serial : first->first;
    std::uint64_t end = lowest;
    for (const stored_block& each : blocks) {
      if (!entries(each)) continue;
      if (each.first != end || each.count > each.size) refuse_damaged("a table's entries have wrong serials");
      end += each.count;
    }
    if (lowest == 0 || end != stored_next_serial) refuse_damaged("a table lacks entries");

    bit_set dead;
    for (const stored_block& each : blocks) {
      if (each.kind != block_kind::deaths) continue;
      memory_source source = from.read(each);
      for (std::uint64_t serial = 0; source.left() != 0;) {
        const std::uint64_t distance = source.get_number();
        serial += distance >> 1 ^ (0 - (distance & 1));
        if (serial >= lowest && serial < end) dead.add(static_cast<std::size_t>(serial - lowest));
      }
    }
    const auto is_alive = [&](std::uint64_t serial) {
      return serial >= lowest && serial < end && !dead.has(static_cast<std::size_t>(serial - lowest));
    };
    next_serial_ = lowest;
    for (const stored_block& each : blocks) {
      if (!entries(each)) continue;
      enter_file(each.file);
      memory_source source = from.read(each);
      read_block(source, each, is_alive);
    }
  }

 private:
  static constexpr std::uint64_t most_bytes = (std::numeric_limits<std::uint32_t>::max)();

  /// This table's entries in one file.
  struct share {
    std::uint64_t file;
    std::uint64_t first_serial;
    std::uint64_t live_bytes;
  };

  SERIATE_INLINE void change_bytes(slot& stored, std::uint32_t bytes) noexcept {
    const std::uint64_t difference = std::uint64_t{bytes} - std::exchange(stored.bytes, bytes);
    share_of(stored.serial).live_bytes += difference;
    live_bytes_ += difference;
  }

  /// Most entries are new, or die in the order in which they came.
  SERIATE_INLINE share& share_of(std::uint64_t serial) noexcept {
    if (serial >= shares_.back().first_serial) return shares_.back();
    if (serial < shares_[recent_share_].first_serial || serial >= shares_[recent_share_ + 1].first_serial) {
      const auto after = std::ranges::upper_bound(shares_, serial, {}, &share::first_serial);
      recent_share_ = static_cast<std::size_t>(after - shares_.begin()) - 1;
    }
    return shares_[recent_share_];
  }

  /// Looking at a slot costs about a sixteenth of writing an item.
  void search_vacated(allowance& left, auto on_vacated) {
    while (vacate_below_ != 0 && left.items_left() != 0) {
      const std::size_t end = (std::min)(searched_ + 256, by_id.capacity());
      for (; searched_ < end; ++searched_) {
        const std::uint64_t serial = by_id.at(searched_).serial;
        if (serial != 0 && serial < vacate_below_) on_vacated(static_cast<std::uint32_t>(searched_));
      }
      if (end == by_id.capacity()) vacate_below_ = 0;
      left.spend(16, 0);
    }
  }

  store& store_;
  std::uint64_t table_;
  std::uint64_t next_serial_ = 1;
  std::uint64_t live_bytes_ = 0;
  std::vector<share> shares_;
  std::size_t recent_share_ = 0;
  std::size_t cursor_ = 0;

  byte_buffer deaths_;
  std::uint64_t death_count_ = 0;
  std::uint64_t last_death_ = 0;

  std::uint64_t vacate_below_ = 0;  // Entries with lower serials are being searched for.
  std::size_t searched_ = 0;
};

}  // namespace seriate::detail::checkpoint
