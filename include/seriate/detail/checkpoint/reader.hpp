// Finds the newest checkpoint in a folder and reads its blocks. No byte is handed out before its checksum is verified.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/bytes.hpp>
#include <seriate/detail/checkpoint/folder.hpp>
#include <seriate/detail/checkpoint/format.hpp>

namespace seriate::detail::checkpoint {

[[noreturn]] inline void refuse_cut_short(const std::string& name) {
  throw snapshot_error(snapshot_fault::cut_short, "the checkpoint is cut short: " + name + " ends early");
}

inline byte_buffer read_whole(file& source) {
  byte_buffer bytes;
  const auto size = static_cast<std::size_t>(source.size());
  bytes.cut_to(source.read(0, {bytes.extend(size), size}));
  return bytes;
}

/// Some pages of a data file.
struct window {
  byte_buffer bytes;
  std::uint64_t file_id = 0;
  std::uint64_t offset = 0;

  [[nodiscard]] bool has(const data_file& data, std::uint64_t start, std::uint64_t size) const noexcept {
    return file_id == data.id && start >= offset && start + size <= offset + bytes.size();
  }

  /// Returns the memory to read into.
  std::span<byte> move_to(const data_file& data, std::uint64_t start, std::uint64_t end) {
    bytes.cut_to(0);
    file_id = data.id;
    offset = start - start % page_size;
    bytes.extend(static_cast<std::size_t>(round_up_to_pages(end) - offset));
    return bytes.bytes();
  }
};

class data_reader {
 public:
  data_reader(folder& place, const data_file& data)
      : data_(data), file_(place.open(name_of(data), access::read, in_pages::yes)) {}

  /// Its blocks, in the order in which they were written.
  std::vector<block> list_blocks(window& scratch) {
    if (file_->size() < data_.size) refuse_cut_short(name_of(data_));
    std::vector<block> blocks;
    for (std::uint64_t end = data_.size; end != 0;) {
      std::span<const byte> tail = read(end - page_size, page_size, scratch);
      chunk_end last;
      std::memcpy(&last, tail.last(sizeof last).data(), sizeof last);
      if (last.chunk_size > end || last.chunk_size == 0 || last.chunk_size % page_size != 0 ||
          last.block_count > (last.chunk_size - sizeof last) / sizeof(block)) {
        refuse("a chunk with a wrong length", end);
      }
      const auto list_size = static_cast<std::size_t>(last.block_count * sizeof(block) + sizeof last);
      tail = list_size <= page_size ? tail.last(list_size) : read(end - list_size, list_size, scratch);
      if (snapshot::checksum(tail.data(), list_size - sizeof last.checksum, seed_of(data_, end)) != last.checksum) {
        refuse("a wrong checksum", end);
      }
      for (auto index = static_cast<std::size_t>(last.block_count); index-- > 0;) {
        block& each = blocks.emplace_back();
        std::memcpy(&each, &tail[index * sizeof each], sizeof each);
        if (each.offset > end || each.size > end - each.offset) refuse("a block with a wrong length", end);
      }
      end -= last.chunk_size;
    }
    std::ranges::reverse(blocks);
    return blocks;
  }

  void fetch(std::uint64_t start, std::uint64_t end, window& scratch) {
    const std::span<byte> pages = scratch.move_to(data_, start, end);
    scratch.file_id = 0;
    if (file_->read(scratch.offset, pages) != pages.size()) refuse_cut_short(name_of(data_));
    scratch.file_id = data_.id;
  }

  void start_fetching(std::uint64_t start, std::uint64_t end, window& scratch, early_read& early) {
    const std::span<byte> pages = scratch.move_to(data_, start, end);
    file_->start_reading(early, scratch.offset, pages);
  }

  /// The result lies in `scratch`.
  memory_source read_block(const block& wanted, window& scratch) {
    const std::span<const byte> bytes = read(wanted.offset, wanted.size, scratch);
    if (snapshot::checksum(bytes.data(), bytes.size()) != wanted.checksum) {
      refuse("a wrong checksum", wanted.offset + wanted.size);
    }
    return {bytes, static_cast<unsigned>(data_.boost_version)};
  }

 private:
  std::span<const byte> read(std::uint64_t offset, std::uint64_t size, window& scratch) {
    if (!scratch.has(data_, offset, size)) fetch(offset, offset + size, scratch);
    return scratch.bytes.bytes().subspan(static_cast<std::size_t>(offset - scratch.offset),
                                         static_cast<std::size_t>(size));
  }

  [[noreturn]] void refuse(const char* fault, std::uint64_t end) const {
    refuse_damaged(name_of(data_) + " has " + fault + " before byte " + std::to_string(end));
  }

  data_file data_;
  std::unique_ptr<file> file_;
};

/// A block, and the place of its file among those that this owner has known.
struct stored_block : block {
  std::uint64_t file = 0;
};

class reader {
 public:
  /// Opens all the files first, so that an earlier owner which is still at work can't remove one halfway.
  explicit reader(folder& place) {
    for (names_ = place.list(); (number_ = newest_head(names_)) != 0;) {
      try {
        open(place);
        break;
      } catch (const snapshot_error&) {
        if (names_ = place.list(); newest_head(names_) == number_) throw;
      }
    }
    for (std::size_t index = 0; index < readers_.size(); ++index) {
      data_size_ += files_[index].size;
      for (const block& each : readers_[index].list_blocks(scratch_)) tables_[each.table].push_back({each, index});
    }
  }

  /// Of the head, or zero if the folder has none.
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }
  /// Whether the head is a plain snapshot.
  [[nodiscard]] bool is_snapshot() const noexcept { return is_snapshot_; }
  [[nodiscard]] bool has_parts() const noexcept { return fields_.parts_size != 0; }
  [[nodiscard]] std::uint64_t tables_made() const noexcept { return fields_.tables_made; }
  [[nodiscard]] std::uint64_t head_size() const noexcept { return head_.size(); }
  [[nodiscard]] const std::vector<data_file>& files() const noexcept { return files_; }

  /// The files that this head's owner would have removed next, if it had lived.
  [[nodiscard]] std::vector<std::string> outdated() const { return useless_files(names_, number_, files_); }

  /// Whether there are files of a checkpoint that was begun after this one and never finished.
  [[nodiscard]] bool has_leftovers() const {
    return std::ranges::any_of(names_, [&](const std::string& name) {
      const auto parsed = parse_name(name);
      return parsed && parsed->number > number_;
    });
  }

  [[nodiscard]] memory_source parts() const {
    return {head_.bytes().subspan(parts_at, static_cast<std::size_t>(fields_.parts_size)), boost_version_};
  }

  const std::vector<stored_block>& blocks_of(std::uint64_t table) { return tables_[table]; }

  /// The result is valid until the next call. A disk is much faster at large reads, so this fetches the table's next
  /// blocks of the same kind with it, and starts on those that follow.
  memory_source read(const stored_block& wanted) {
    const auto index = static_cast<std::size_t>(wanted.file);
    if (!scratch_.has(files_[index], wanted.offset, wanted.size)) {
      const auto [end, following] = reach_from(wanted);
      if (early_.wait() && next_.has(files_[index], wanted.offset, end - wanted.offset)) {
        std::swap(scratch_, next_);
      } else {
        readers_[index].fetch(wanted.offset, end, scratch_);
      }
      if (following != nullptr && data_size_ >= worth_overlapping) {
        readers_[static_cast<std::size_t>(following->file)].start_fetching(following->offset,
                                                                           reach_from(*following).first, next_, early_);
      }
    }
    return readers_[index].read_block(wanted, scratch_);
  }

 private:
  static constexpr std::uint64_t largest_read = 2 * huge_page - 2 * page_size;
  /// To be done with early reads takes the kernel some 50 ms.
  static constexpr std::uint64_t worth_overlapping = 128 << 20;

  /// Where a read that starts with this block ends, and the first block of its table and kind after that.
  std::pair<std::uint64_t, const stored_block*> reach_from(const stored_block& first) {
    const std::vector<stored_block>& all = tables_[first.table];
    const auto place = [](const stored_block& each) { return std::pair(each.file, each.offset); };
    std::uint64_t end = first.offset + first.size;
    for (auto next = std::ranges::upper_bound(all, place(first), {}, place); next != all.end(); ++next) {
      if (next->kind != first.kind) continue;
      if (next->file != first.file || next->offset + next->size - first.offset > largest_read) return {end, &*next};
      end = next->offset + next->size;
    }
    return {end, nullptr};
  }

  void open(folder& place) {
    const std::string name = head_name(number_);
    const auto source = place.open(name, access::read, in_pages::no);
    snapshot::preamble start{};
    if (source->read(0, start) != start.size()) refuse_cut_short(name);
    fields_ = {};
    files_.clear();
    readers_.clear();
    is_snapshot_ = std::equal(snapshot::magic.begin(), snapshot::magic.end(), start.begin());
    if (is_snapshot_) return;
    if (!std::equal(head_signature.begin(), head_signature.end(), start.begin())) {
      throw snapshot_error(snapshot_fault::not_a_snapshot, name + " is not a checkpoint: it lacks seriate's signature");
    }
    snapshot::check_preamble(start, format_version);
    boost_version_ = snapshot::boost_version_in(start);
    head_ = read_whole(*source);
    parse_head(name);
    for (const data_file& each : files_) readers_.emplace_back(place, each);
  }

  void parse_head(const std::string& name) {
    if (head_.size() < parts_at + snapshot::checksum_size) refuse_cut_short(name);
    memory_source rest(head_.bytes().subspan(sizeof(snapshot::preamble)), boost_version_);
    fields_ = rest.get<head_fields>();
    const std::size_t room = rest.left() - snapshot::checksum_size;
    if (fields_.parts_size > room || fields_.file_count > (room - fields_.parts_size) / sizeof(data_file)) {
      refuse_cut_short(name);
    }
    rest.take(fields_.parts_size);
    while (files_.size() < fields_.file_count) files_.push_back(rest.get<data_file>());
    if (rest.get<std::uint64_t>() != checksum_of_head(head_.bytes()) || rest.left() != 0) {
      refuse_damaged(name + " has a wrong checksum");
    }
    for (const data_file& each : files_) {
      if (each.size % page_size != 0) refuse_damaged(name + " lists a file with a wrong length");
    }
  }

  std::vector<std::string> names_;
  std::uint64_t number_ = 0;
  bool is_snapshot_ = false;
  unsigned boost_version_ = 0;
  byte_buffer head_;
  head_fields fields_;
  std::vector<data_file> files_;
  std::uint64_t data_size_ = 0;
  std::vector<data_reader> readers_;
  std::map<std::uint64_t, std::vector<stored_block>> tables_;
  window scratch_;
  window next_;
  early_read early_;  // It fills `next_`.
};

}  // namespace seriate::detail::checkpoint
