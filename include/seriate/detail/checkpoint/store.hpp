// The data files as the caller's thread sees them: it packs blocks into chunks, and chooses the file for each chunk.
//
// Files are numbered in the order in which they were begun. Only the newest is written to, and only the oldest is
// removed. So a note that an entry has died is kept at least as long as the entry.
#pragma once

#include <optional>

#include <seriate/detail/checkpoint/writer.hpp>

namespace seriate::detail::checkpoint {

/// Tests shrink these, to reach every path with little data. An *item* is an event, a key, a timer or a row.
struct tuning {
  std::size_t step_items = 8192;         ///< A step writes so many items,
  std::size_t step_bytes = 512 << 10;    ///< or so many bytes, beyond its share of what has changed since the last.
  std::size_t block_bytes = 256 << 10;   ///< A block stays in the processor's cache between being read and parsed.
  std::size_t chunk_bytes = 700 << 10;   ///< With one more block, it fits in a buffer of 1 MiB.
  std::size_t sync_bytes = 4 << 20;      ///< So much is written between two flushes, which bounds the wait for one.
  std::size_t backlog_bytes = 48 << 20;  ///< While more waits for the disk, a step does only that share.
  std::size_t smallest_file = 256 << 10;
  std::size_t largest_file = 256 << 20;
  std::size_t most_files = 192;
  std::size_t most_tables = 64;    ///< Beyond so many containers, only large ones get a table.
  std::size_t large_table = 1024;  ///< In items.
  std::size_t long_key = 64;       ///< A key with so many events is not written anew just because it was sorted.
};

class store : pinned {
 public:
  store(std::shared_ptr<folder> place, const tuning& chosen, const reader& found)
      : sizes(chosen),
        disk(std::make_shared<writer>(place, found, sizes.sync_bytes)),
        folder_(std::move(place)),
        next_head_(found.number + 1) {
    for (const data_file& each : found.files) files_.push_back({each, 0});
    // Files with a higher number are of a checkpoint that was begun and never finished.
    if (std::ranges::none_of(found.names, [&](const auto& name) { return number_in(name) > found.number; })) return;
    claim_ = job{.what = job::kind::claim, .files = found.files};
    claim_->bytes.extend(sizeof(head_start));
    finish_head(claim_->bytes, {}, 0);  // For a folder that has no head to copy.
    ++next_head_;
  }

  ~store() { disk->stop(); }

  const tuning sizes;
  const std::shared_ptr<writer> disk;  ///< Shared with a job that the caller's thread has yet to run.

  /// The number of checkpoints whose heads have gone to the writer.
  [[nodiscard]] std::uint64_t taken() const noexcept { return taken_; }

  [[nodiscard]] std::uint64_t first_file() const noexcept { return first_file_; }
  [[nodiscard]] std::uint64_t end_file() const noexcept { return first_file_ + files_.size(); }
  [[nodiscard]] bool is_on_disk(std::uint64_t file) const noexcept { return at(file).last_use <= disk->finished; }

  struct known_file : data_file {
    std::uint64_t last_use;  ///< The count of the last checkpoint that has added to it.
  };

  [[nodiscard]] const known_file& at(std::uint64_t file) const noexcept {
    return files_[static_cast<std::size_t>(file - first_file_)];
  }

  /// Of a file that is on the disk.
  [[nodiscard]] data_reader open(std::uint64_t file) const { return {*folder_, at(file)}; }

  [[nodiscard]] std::uint64_t total_size() const noexcept {
    std::uint64_t total = 0;
    for (const known_file& each : files_) total += each.size;
    return total;
  }

  /// Space comes back a file at a time, so a file is a small share of what is live.
  void fit_files_to(std::uint64_t live_bytes) noexcept {
    file_limit_ = std::clamp<std::uint64_t>(live_bytes / 16, sizes.smallest_file, sizes.largest_file);
  }

  /// Nothing more goes into the files before `end`, which are on the disk.
  void close_files(std::uint64_t end) noexcept { is_last_open_ = is_last_open_ && end != end_file(); }

  /// Returns the buffer that the block's bytes are to be added to. It goes into the last file. A block that is never
  /// ended does no harm.
  byte_buffer& begin_block() {
    if (chunk_.bytes.size() >= sizes.chunk_bytes) submit_chunk();
    if (blocks_.empty()) begin_chunk();
    block_start_ = chunk_.bytes.size();
    return chunk_.bytes;
  }

  /// Of the block that has been begun.
  [[nodiscard]] std::size_t block_size() const noexcept { return chunk_.bytes.size() - block_start_; }

  stored_block end_block(block facts) {
    facts.offset = files_.back().size + block_start_;
    facts.size = block_size();
    facts.checksum = checksum(chunk_.bytes.data() + block_start_, block_size());
    blocks_.push_back(facts);
    return {facts, end_file() - 1};
  }

  /// Makes a checkpoint of `head`, which holds the parts, and of the files from `first_needed` on. If this throws there
  /// is no such checkpoint.
  void commit(byte_buffer head, std::uint64_t first_needed, std::uint64_t tables_made) {
    submit_chunk();
    job last{.what = job::kind::head, .bytes = std::move(head)};
    for (std::uint64_t file = first_needed; file < end_file(); ++file) {
      if (at(file).size != 0) last.files.push_back(at(file));
    }
    finish_head(last.bytes, last.files, tables_made);
    submit(last);
    close_files(first_needed);
    for (; first_file_ < first_needed; ++first_file_) files_.pop_front();
    ++next_head_;
    ++taken_;
  }

 private:
  void begin_chunk() {
    if (!is_last_open_ || files_.back().size >= file_limit_) {
      files_.push_back({{next_head_, random_id(), 0, snapshot::own_boost_version()}, 0});
      is_last_open_ = true;
    }
    files_.back().last_use = taken_ + 1;
    chunk_.bytes.extend(sizes.chunk_bytes);  // So that it is not copied as it grows.
    chunk_.bytes.cut_to(0);
  }

  /// If this throws, the list that it has added stays among the chunk's bytes, where nothing refers to it.
  void submit_chunk() {
    if (blocks_.empty()) return;
    finish_chunk(chunk_.bytes, blocks_, files_.back());
    const std::size_t size = chunk_.bytes.size();
    chunk_.files.assign(1, files_.back());
    submit(chunk_);
    files_.back().size += size;
    blocks_.clear();
  }

  void submit(job& next) {
    if (claim_) disk->submit(*claim_);
    claim_.reset();
    disk->submit(next);
  }

  std::shared_ptr<folder> folder_;
  std::optional<job> claim_;  // It waits until there is something to write, so that merely reading changes nothing.
  std::uint64_t next_head_;
  std::uint64_t taken_ = 0;

  std::deque<known_file> files_;
  std::uint64_t first_file_ = 0;
  std::uint64_t file_limit_ = sizes.smallest_file;
  bool is_last_open_ = false;  // An earlier owner's file is never written to.

  job chunk_;  // The one that is being filled.
  std::vector<block> blocks_;
  std::size_t block_start_ = 0;
};

}  // namespace seriate::detail::checkpoint
