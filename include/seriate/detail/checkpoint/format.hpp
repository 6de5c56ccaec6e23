// The files of a checkpoint. docs/checkpoints.md has the format.
//
// A *head* is a finished checkpoint: it has the parts that are written whole, and lists the data files that have the
// rest. A data file is a row of *chunks*, which are written in one piece. A chunk has *blocks*, and ends in a list of
// them. Each block belongs to a *table*, which is what is stored of one large container.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <seriate/detail/checkpoint/bytes.hpp>
#include <seriate/detail/snapshot/preamble.hpp>

namespace seriate::detail::checkpoint {

inline constexpr snapshot::signature head_signature{0x89, 's', 'e', 'r', 'i', 'c', 'h', 'k'};
inline constexpr unsigned format_version = 1;

struct data_file {
  std::uint64_t first_head = 0;  ///< The number of the first head that may list it.
  std::uint64_t id = 0;          ///< Random, so that no two owners write to one file.
  std::uint64_t size = 0;        ///< What follows belongs to a later checkpoint, or to none.
  std::uint64_t boost_version = 0;
};

/// After the preamble. Then come the parts, the list of data files, and the checksum.
struct head_fields {
  std::uint64_t parts_size = 0;  ///< Zero in a head that only claims the folder.
  std::uint64_t file_count = 0;
  std::uint64_t tables_made = 0;
};

inline constexpr std::size_t parts_at = sizeof(snapshot::preamble) + sizeof(head_fields);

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
  std::uint64_t checksum = 0;  ///< Of the list and the two fields above.
};

/// Seeds the checksum of a list of blocks, so that a chunk is valid only in its own place.
inline std::uint64_t seed_of(const data_file& where, std::uint64_t end_offset) noexcept {
  return where.id + end_offset;
}

/// Turns the payloads of `blocks` into a chunk that starts at `offset`. It needs room for the whole chunk.
inline void finish_chunk(byte_buffer& bytes, std::span<block> blocks, const data_file& where, std::uint64_t offset) {
  for (block& each : blocks) {
    each.checksum = snapshot::checksum(bytes.data() + (each.offset - offset), static_cast<std::size_t>(each.size));
  }
  const std::size_t list_size = blocks.size_bytes() + sizeof(chunk_end);
  const std::size_t size = round_up_to_pages(bytes.size() + list_size);
  const std::size_t padding = size - list_size - bytes.size();
  std::memset(bytes.extend(padding), 0, padding);
  bytes.put_all(blocks);
  const std::uint64_t counts[] = {blocks.size(), size};
  bytes.put(counts, sizeof counts);
  const std::uint64_t sum =
      snapshot::checksum(bytes.data() + size - list_size, list_size - sizeof sum, seed_of(where, offset + size));
  bytes.put(&sum, sizeof sum);
}

inline std::size_t chunk_size_for(std::size_t payload_size, std::size_t block_count) noexcept {
  return round_up_to_pages(payload_size + block_count * sizeof(block) + sizeof(chunk_end));
}

/// Leaves room for the fields. The parts follow.
inline void start_head(byte_buffer& bytes) {
  const snapshot::preamble start = snapshot::make_preamble(head_signature, format_version);
  bytes.cut_to(0);
  bytes.put(start.data(), start.size());
  bytes.extend(sizeof(head_fields));
}

/// Adds all but the value of the checksum.
inline void finish_head(byte_buffer& bytes, std::span<const data_file> files, std::uint64_t tables_made) {
  const head_fields fields{bytes.size() - parts_at, files.size(), tables_made};
  std::memcpy(bytes.data() + sizeof(snapshot::preamble), &fields, sizeof fields);
  bytes.put_all(files);
  bytes.extend(snapshot::checksum_size);
}

inline std::uint64_t checksum_of_head(std::span<const byte> head) noexcept {
  return snapshot::checksum(head.data(), head.size() - snapshot::checksum_size);
}

// Names

inline std::string padded(std::uint64_t number, std::size_t width, int base) {
  char digits[20];
  const std::string text(digits, std::to_chars(digits, digits + sizeof digits, number, base).ptr);
  return std::string(width - (std::min)(width, text.size()), '0') + text;
}

inline std::string head_name(std::uint64_t number) { return "checkpoint-" + padded(number, 12, 10); }

inline std::string draft_name(std::uint64_t number, std::uint64_t id) {
  return head_name(number) + ".draft-" + padded(id, 16, 16);
}

inline std::string name_of(const data_file& data) {
  return head_name(data.first_head) + ".data-" + padded(data.id, 16, 16);
}

struct parsed_name {
  std::uint64_t number;
  bool is_head;
};

/// Empty for a file that is none of ours.
inline std::optional<parsed_name> parse_name(std::string_view name) {
  constexpr std::string_view prefix = "checkpoint-";
  if (!name.starts_with(prefix)) return std::nullopt;
  std::uint64_t number = 0;
  if (std::from_chars(name.data() + prefix.size(), name.data() + name.size(), number).ec != std::errc()) return {};
  const std::string head = head_name(number);
  if (name != head && !name.starts_with(head + ".draft-") && !name.starts_with(head + ".data-")) return std::nullopt;
  return parsed_name{number, name == head};
}

/// Zero if there is none.
inline std::uint64_t newest_head(const std::vector<std::string>& names) {
  std::uint64_t newest = 0;
  for (const std::string& name : names) {
    if (const auto parsed = parse_name(name); parsed && parsed->is_head) newest = (std::max)(newest, parsed->number);
  }
  return newest;
}

/// The files that nobody can need once the head `number`, which lists `files`, is finished. One with a higher number
/// may belong to an owner that has loaded this head.
inline std::vector<std::string> useless_files(std::vector<std::string> names, std::uint64_t number,
                                              std::span<const data_file> files) {
  std::vector<std::string> needed{head_name(number)};
  for (const data_file& each : files) needed.push_back(name_of(each));
  std::erase_if(names, [&](const std::string& name) {
    const auto parsed = parse_name(name);
    return !parsed || parsed->number > number || std::ranges::find(needed, name) != needed.end();
  });
  return names;
}

}  // namespace seriate::detail::checkpoint
