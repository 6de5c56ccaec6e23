// The files of a checkpoint. docs/formats.md has the format.
//
// A *head* is a finished checkpoint: it has the parts that are written whole, and lists the data files that have the
// rest. A data file is a row of *chunks*, which are written in one piece. A chunk has *blocks*, and ends in a list of
// them. Each block belongs to a *table*, which is what is stored of one large container.
#pragma once

#include <charconv>
#include <vector>

#include <seriate/detail/snapshot/bytes.hpp>

namespace seriate::detail::checkpoint {

using snapshot::byte;
using snapshot::byte_buffer;
using snapshot::byte_source;
using snapshot::checksum;

template <class T>
void put_all(byte_buffer& bytes, const std::vector<T>& values) {
  bytes.put(values.data(), values.size() * sizeof(T));
}

/// Seven bits a byte, the lowest first. All bytes but the last have their top bit set.
inline void put_varint(byte_buffer& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) *bytes.extend(1) = static_cast<byte>(number | 0x80);
  *bytes.extend(1) = static_cast<byte>(number);
}

inline std::uint64_t get_varint(byte_source& source) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const byte next = source.get<byte>();
    number |= std::uint64_t{next & 0x7fU} << shift;
    if (next < 0x80) return number;
  }
  refuse_damaged("a number is too long");
}

// Data files

struct data_file {
  std::uint64_t first_head = 0;  ///< The number of the first head that may list it.
  std::uint64_t id = 0;          ///< Random, so that no two owners write to one file.
  std::uint64_t size = 0;        ///< What follows belongs to a later checkpoint, or to none.
  std::uint64_t boost_version = 0;
};

enum class block_kind : std::uint64_t { entries, deaths, trims };

struct block {
  block_kind kind{};
  std::uint64_t table = 0;
  std::uint64_t count = 0;   ///< Of what it holds.
  std::uint64_t first = 0;   ///< The serial of its first entry, or its place in a queue.
  std::uint64_t time = 0;    ///< A reading of the table's clock, or the latest time of a queue's events.
  std::uint64_t offset = 0;  ///< In the file.
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// A chunk's last bytes, after its list of blocks.
struct chunk_end {
  std::uint64_t block_count = 0;
  std::uint64_t chunk_size = 0;
  /// Of the list and the two fields above. Its seed is the file's id plus the offset of the chunk's end, so that a
  /// chunk is valid only in its own place.
  std::uint64_t checksum = 0;
};

/// A chunk is whole pages, so a write that a power cut tears can't harm the chunk before it.
inline constexpr std::size_t page_size = 4096;

/// Turns the bytes of `blocks` into a chunk, for the end of the file `where`.
inline void finish_chunk(byte_buffer& bytes, const std::vector<block>& blocks, const data_file& where) {
  const std::size_t list_size = blocks.size() * sizeof(block) + sizeof(chunk_end);
  const std::size_t size = (bytes.size() + list_size + page_size - 1) / page_size * page_size;
  const std::size_t padding = size - list_size - bytes.size();
  std::memset(bytes.extend(padding), 0, padding);
  put_all(bytes, blocks);
  put_all<std::uint64_t>(bytes, {blocks.size(), size});
  const auto sum = checksum(bytes.data() + size - list_size, list_size - 8, where.id + where.size + size);
  bytes.put(&sum, sizeof sum);
}

// Heads

inline constexpr snapshot::signature head_signature{0x89, 's', 'e', 'r', 'i', 'c', 'h', 'k'};

/// Then come the parts, the list of data files, and the checksum.
struct head_start {
  snapshot::preamble preamble{head_signature};
  std::uint64_t parts_size = 0;  ///< Zero in a head that only claims the folder.
  std::uint64_t file_count = 0;
  std::uint64_t tables_made = 0;
};

/// `bytes` has room for the start, and then the parts.
inline void finish_head(byte_buffer& bytes, const std::vector<data_file>& files, std::uint64_t tables_made) {
  const head_start start{
      .parts_size = bytes.size() - sizeof start, .file_count = files.size(), .tables_made = tables_made};
  std::memcpy(bytes.data(), &start, sizeof start);
  put_all(bytes, files);
  const std::uint64_t sum = checksum(bytes.data(), bytes.size());
  bytes.put(&sum, sizeof sum);
}

// Names

inline std::string padded(std::uint64_t number, std::size_t width, int base) {
  char digits[20];
  const std::string text(digits, std::to_chars(digits, digits + sizeof digits, number, base).ptr);
  return std::string(width - (std::min)(width, text.size()), '0') + text;
}

inline std::string head_name(std::uint64_t number) { return "checkpoint-" + padded(number, 12, 10); }

/// A *receipt* is an empty file which says that a head was on the disk. So the loss of that head is noticed.
inline std::string receipt_name(std::uint64_t number) { return head_name(number) + ".finished"; }

inline std::string name_of(const data_file& data) {
  return head_name(data.first_head) + ".data-" + padded(data.id, 16, 16);
}

/// The number in a file's name, or 0 if the file is none of ours.
inline std::uint64_t number_in(const std::string& name) {
  std::uint64_t number = 0;
  std::from_chars(name.data() + (std::min)(name.find('-') + 1, name.size()), name.data() + name.size(), number);
  const std::string head = head_name(number);
  const bool is_ours = name == head || name == receipt_name(number) || name.starts_with(head + ".draft-") ||
                       name.starts_with(head + ".data-");
  return is_ours ? number : 0;
}

/// The newest head that the names show to have existed, or 0. A data file is begun only after the head before it.
inline std::uint64_t newest_head(const std::vector<std::string>& names) {
  std::uint64_t newest = 0;
  for (const std::string& name : names) {
    const std::uint64_t number = number_in(name);
    if (number == 0 || name.find(".draft-") != std::string::npos) continue;
    newest = (std::max)(newest, name.find(".data-") == std::string::npos ? number : number - 1);
  }
  return newest;
}

/// The files that nobody can need once the head `number`, which lists `files`, is finished. One with a higher number
/// may belong to an owner that has loaded this head.
inline std::vector<std::string> useless_files(std::vector<std::string> names, std::uint64_t number,
                                              const std::vector<data_file>& files) {
  std::vector<std::string> needed{head_name(number), receipt_name(number)};
  for (const data_file& each : files) needed.push_back(name_of(each));
  std::erase_if(names, [&](const std::string& name) {
    return number_in(name) == 0 || number_in(name) > number || std::ranges::count(needed, name) != 0;
  });
  return names;
}

}  // namespace seriate::detail::checkpoint
