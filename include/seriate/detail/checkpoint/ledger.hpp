// The books of a container of numbered records: which have changed, and where each is stored.
//
// A record is stored as an *entry*, and entries get rising *serials*. When a record changes or leaves, its entry
// *dies*: the serial goes into a block of deaths. Loading reads those first, and then takes the entries that are still
// alive.
#pragma once

#include <cstddef>

#include <boost/dynamic_bitset.hpp>

#include <seriate/detail/checkpoint/table.hpp>
#include <seriate/detail/memory/paged_array.hpp>

namespace seriate::detail::checkpoint {

/// A set of record numbers, which grows as far as its members need.
struct bit_set : boost::dynamic_bitset<> {
  [[nodiscard]] bool has(std::size_t index) const noexcept { return index < size() && test(index); }

  void add(std::size_t index) {
    if (index >= size()) resize(index + 1);
    set(index);
  }

  /// Returns whether it was there.
  bool remove(std::size_t index) noexcept { return index < size() && test_set(index, false); }
};

/// Where a record is stored.
struct slot {
  std::uint64_t serial = 0;  ///< Zero if it is not.
  std::uint32_t bytes = 0;   ///< How much of what is stored it still needs.
  std::uint32_t events = 0;  ///< Of a key: how many of its first events need no writing.
};

/// The entries of a table that is being loaded which have not died.
struct survivors {
  std::uint64_t lowest;
  std::uint64_t end;
  bit_set dead{};  ///< By their distance from `lowest`.

  [[nodiscard]] bool has(std::uint64_t serial) const noexcept {
    return serial >= lowest && serial < end && !dead.has(static_cast<std::size_t>(serial - lowest));
  }
};

class ledger : public table {
 public:
  using table::table;

  bool write_changes(allowance& left) final {
    search_vacated(left);
    while (changed_.any() && !left.is_spent()) {
      write_block(left);
      if (deaths_.size() >= store_.sizes.block_bytes) write_deaths();
    }
    return changed_.none() && vacate_below_ == 0;
  }

  [[nodiscard]] std::uint64_t live_bytes() const noexcept final { return live_bytes_; }

  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const noexcept final {
    const auto found = std::ranges::lower_bound(shares_, file, {}, &share::file);
    return found != shares_.end() && found->file == file ? found->live_bytes : 0;
  }

  void vacate(std::uint64_t end) final {
    const auto kept = std::ranges::lower_bound(shares_, end, {}, &share::file);
    const bool any_live = std::any_of(shares_.begin(), kept, [](const share& each) { return each.live_bytes != 0; });
    const std::uint64_t first_kept = kept == shares_.end() ? next_serial_ : kept->first_serial;
    vacate_below_ = any_live ? first_kept : 0;
    searched_ = 0;
  }

 protected:
  /// Writes the headings of a block, and then an entry for `cursor_` for as long as `seek_changed` finds one.
  virtual void write_entries(byte_buffer& bytes, allowance& left) = 0;
  /// The record has to be written anew only because its file is to go.
  virtual void vacated(std::uint32_t id) { changed_.add(id); }
  /// Goes into each block as its time.
  [[nodiscard]] virtual std::uint64_t clock() const noexcept { return 0; }

  void note_change(std::uint32_t id) noexcept {
    ++changes;
    or_lose([&] { changed_.add(id); });
  }

  /// Moves `cursor_` to the next changed record. Returns false if there is none, or the block or the allowance ends.
  bool seek_changed(const allowance& left) noexcept {
    if (left.is_spent() || store_.block_size() >= store_.sizes.block_bytes) return false;
    if (!changed_.has(cursor_)) cursor_ = changed_.find_next(cursor_);
    if (cursor_ != bit_set::npos) return true;
    cursor_ = changed_.find_first();
    laps += cursor_ != bit_set::npos ? 1 : 0;
    return cursor_ != bit_set::npos;
  }

  /// Says which file the next entries are in.
  void enter_file(std::uint64_t file) {
    if (shares_.empty() || shares_.back().file != file) shares_.push_back({file, next_serial_, 0});
  }

  /// Sets how many bytes a stored record needs. They count for the file of its entry, which no later file outlives.
  void set_bytes(slot& stored, std::uint64_t bytes) noexcept {
    change_bytes(stored, static_cast<std::uint32_t>(std::clamp<std::uint64_t>(bytes, 1, UINT32_MAX)));
  }

  void kill(slot& stored) {
    if (stored.serial == 0) return;
    // Each is stored as its distance from the one before, with the sign in the lowest bit.
    const std::uint64_t distance = stored.serial - std::exchange(last_death_, stored.serial);
    put_varint(deaths_, distance << 1 ^ (0 - (distance >> 63)));
    ++death_count_;
    change_bytes(stored, 0);
    stored = {};
  }

  /// Whether a record's entry is in a file that is to go.
  [[nodiscard]] bool must_move(const slot& stored) const noexcept {
    return stored.serial != 0 && stored.serial < vacate_below_;
  }

  /// The ledger's share of `write_notes`. The container has no record from `id_limit` on.
  void settle(std::size_t id_limit) {
    write_deaths();
    cursor_ = 0;
    slots_.shrink_to(id_limit);
    std::erase_if(shares_, [&](const share& each) { return each.file < store_.first_file(); });
  }

  /// Checks that the blocks have every entry before `end`, and reads the deaths. The caller then goes through the
  /// blocks of entries, enters the file of each, and takes a serial for each entry.
  survivors begin_loading(reader& from, std::uint64_t end) {
    const std::vector<stored_block>& blocks = from.blocks_of(number, block_kind::entries);
    survivors alive{.lowest = blocks.empty() ? end : blocks.front().first, .end = end};
    std::uint64_t serial = next_serial_ = alive.lowest;
    for (const stored_block& each : blocks) {
      if (each.first != serial || each.count > each.size) refuse_damaged("a table's entries have wrong serials");
      serial += each.count;
    }
    if (alive.lowest == 0 || serial != end) refuse_damaged("a table lacks entries");

    for (const stored_block& each : from.blocks_of(number, block_kind::deaths)) {
      byte_source source = from.read(each);
      for (serial = 0; source.left() != 0;) {
        const std::uint64_t distance = get_varint(source);
        serial += distance >> 1 ^ (0 - (distance & 1));
        if (alive.has(serial)) alive.dead.add(static_cast<std::size_t>(serial - alive.lowest));
      }
    }
    return alive;
  }

  bit_set changed_;
  std::size_t cursor_ = 0;  // Changed records are written by rising number, round and round.
  paged_array<slot> slots_;
  std::uint64_t next_serial_ = 1;

 private:
  /// This table's entries in one file.
  struct share {
    std::uint64_t file;
    std::uint64_t first_serial;
    std::uint64_t live_bytes;
  };

  /// A block with no entry is dropped.
  void write_block(allowance& left) {
    byte_buffer& bytes = store_.begin_block();
    enter_file(store_.end_file() - 1);
    const std::uint64_t first = next_serial_;
    write_entries(bytes, left);
    if (next_serial_ == first) {
      bytes.cut_to(bytes.size() - store_.block_size());
      return;
    }
    store_.end_block({block_kind::entries, number, next_serial_ - first, first, clock()});
  }

  void write_deaths() {
    if (death_count_ == 0) return;
    store_.begin_block().put(deaths_.data(), deaths_.size());
    store_.end_block({.kind = block_kind::deaths, .table = number, .count = death_count_});
    deaths_.cut_to(0);
    death_count_ = last_death_ = 0;
  }

  void change_bytes(slot& stored, std::uint32_t bytes) noexcept {
    const std::uint64_t difference = std::uint64_t{bytes} - std::exchange(stored.bytes, bytes);
    const auto after = std::ranges::upper_bound(shares_, stored.serial, {}, &share::first_serial);
    std::prev(after)->live_bytes += difference;
    live_bytes_ += difference;
  }

  /// Looking at a slot costs about a sixteenth of writing an item.
  void search_vacated(allowance& left) {
    while (vacate_below_ != 0 && !left.is_spent()) {
      const std::size_t end = lesser(searched_ + 256, slots_.capacity());
      for (; searched_ < end; ++searched_) {
        if (must_move(slots_[searched_])) vacated(static_cast<std::uint32_t>(searched_));
      }
      if (end == slots_.capacity()) vacate_below_ = 0;
      left.spend(16, 0);
    }
  }

  std::uint64_t live_bytes_ = 0;
  std::vector<share> shares_;

  byte_buffer deaths_;
  std::uint64_t death_count_ = 0;
  std::uint64_t last_death_ = 0;

  std::uint64_t vacate_below_ = 0;  // Entries with lower serials are being searched for.
  std::size_t searched_ = 0;
};

}  // namespace seriate::detail::checkpoint
