// Finds the newest checkpoint in a folder and reads its blocks. No byte is handed out before its checksum is verified.
#pragma once

#include <map>

#include <seriate/detail/checkpoint/folder.hpp>
#include <seriate/detail/checkpoint/format.hpp>

namespace seriate::detail::checkpoint {

[[noreturn]] inline void refuse_cut_short(const std::string& name) {
  refuse(snapshot_fault::cut_short, {"the checkpoint is cut short: ", name, " ends early"});
}

inline byte_buffer read_whole(file& source) {
  byte_buffer bytes;
  const auto size = static_cast<std::size_t>(source.size());
  bytes.cut_to(source.read(0, {bytes.extend(size), size}));
  return bytes;
}

/// Each call reads into `scratch`, which is kept between calls because fresh memory costs page faults.
class data_reader {
 public:
  data_reader(folder& place, const data_file& data) : data_(data), file_(place.open(name_of(data), access::read)) {}

  /// Its blocks, in the order in which they were written.
  std::vector<block> list_blocks(byte_buffer& scratch) {
    std::vector<block> blocks;
    for (std::uint64_t end = data_.size; end != 0;) {
      const auto last = byte_source(read_before(end, sizeof(chunk_end), scratch)).get<chunk_end>();
      if (last.chunk_size < page_size || last.chunk_size > end || last.block_count > last.chunk_size / sizeof(block)) {
        refuse("a chunk with a wrong length", end);
      }
      const auto list = read_before(end, last.block_count * sizeof(block) + sizeof last, scratch);
      if (checksum(list.data(), list.size() - 8, data_.id + end) != last.checksum) refuse("a wrong checksum", end);
      for (auto index = static_cast<std::size_t>(last.block_count); index-- > 0;) {
        blocks.push_back(byte_source(list.subspan(index * sizeof(block))).get<block>());
      }
      end -= last.chunk_size;
    }
    std::ranges::reverse(blocks);
    return blocks;
  }

  byte_source read_block(const block& wanted, byte_buffer& scratch) {
    const std::uint64_t end = wanted.offset + wanted.size;
    const auto bytes = read_before(end, wanted.size, scratch);
    if (checksum(bytes.data(), bytes.size()) != wanted.checksum) refuse("a wrong checksum", end);
    return byte_source(bytes, static_cast<unsigned>(data_.boost_version));
  }

 private:
  std::span<const byte> read_before(std::uint64_t end, std::uint64_t size, byte_buffer& scratch) {
    if (size > end || end > data_.size) refuse("a wrong length", end);
    scratch.cut_to(0);
    const std::span bytes(scratch.extend(static_cast<std::size_t>(size)), static_cast<std::size_t>(size));
    if (file_->read(end - size, bytes) != size) refuse_cut_short(name_of(data_));
    return bytes;
  }

  [[noreturn]] void refuse(const char* fault, std::uint64_t end) const {
    refuse_damaged(join({name_of(data_), " has ", fault, " before byte ", end}));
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
  explicit reader(folder& place) : names(place.list()) {
    while ((number = newest_head(names)) != 0) {
      try {
        open(place);
        break;
      } catch (const snapshot_error&) {
        if (names = place.list(); newest_head(names) == number) throw;
      }
    }
    for (std::size_t index = 0; index < readers_.size(); ++index) {
      for (const block& each : readers_[index].list_blocks(scratch_)) {
        blocks_[{each.table, each.kind}].push_back({each, index});
      }
    }
  }

  std::vector<std::string> names;  ///< Of all that is in the folder.
  std::uint64_t number = 0;        ///< Of the head, or zero if the folder has none.
  bool is_snapshot = false;        ///< Whether the head is a plain snapshot.
  head_start start;
  std::vector<data_file> files;

  [[nodiscard]] byte_source parts() const {
    return byte_source({head_.data() + sizeof start, static_cast<std::size_t>(start.parts_size)},
                       start.preamble.boost_version);
  }

  const std::vector<stored_block>& blocks_of(std::uint64_t table, block_kind kind) { return blocks_[{table, kind}]; }

  /// The result is valid until the next call.
  byte_source read(const stored_block& wanted) {
    return readers_[static_cast<std::size_t>(wanted.file)].read_block(wanted, scratch_);
  }

 private:
  void open(folder& place) {
    const std::string name = head_name(number);
    const auto source = place.open(name, access::read);
    start = {};
    files.clear();
    readers_.clear();
    snapshot::preamble first;
    if (source->read(0, {reinterpret_cast<byte*>(&first), sizeof first}) != sizeof first) refuse_cut_short(name);
    if (is_snapshot = first.start == snapshot::snapshot_signature; is_snapshot) return;
    if (first.start != head_signature) {
      refuse(snapshot_fault::not_a_snapshot, {name, " is not a checkpoint: it lacks seriate's signature"});
    }
    first.check();
    head_ = read_whole(*source);
    parse_head(name);
    for (const data_file& each : files) readers_.emplace_back(place, each);
  }

  void parse_head(const std::string& name) {
    constexpr std::size_t sum_size = sizeof(std::uint64_t);
    if (head_.size() < sizeof start + sum_size) refuse_cut_short(name);
    byte_source rest({head_.data(), head_.size()});
    start = rest.get<head_start>();
    const std::size_t room = rest.left() - sum_size;
    if (start.parts_size > room || start.file_count > (room - start.parts_size) / sizeof(data_file)) {
      refuse_cut_short(name);
    }
    rest.take(start.parts_size);
    while (files.size() < start.file_count) files.push_back(rest.get<data_file>());
    if (rest.get<std::uint64_t>() != checksum(head_.data(), head_.size() - sum_size) || rest.left() != 0) {
      refuse_damaged(name + " has a wrong checksum");
    }
  }

  byte_buffer head_;
  std::vector<data_reader> readers_;
  std::map<std::pair<std::uint64_t, block_kind>, std::vector<stored_block>> blocks_;
  byte_buffer scratch_;
};

}  // namespace seriate::detail::checkpoint
