#include "input/rotation.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <tuple>

#include <re2/re2.h>

namespace input {
namespace {

constexpr std::size_t bytes_remembered = 1024;

}  // namespace

std::vector<rotated_file> rotated_files(const std::string& path, bool compressed) {
  const std::filesystem::path live = std::filesystem::absolute(path);
  const std::string name = live.filename().string();
  const RE2 pattern(RE2::QuoteMeta(name) + "[.-][0-9._-]+" + (compressed ? "(?:gz|bz2|xz|zst|lz4|zip|Z)" : ""));
  std::vector<rotated_file> found;
  std::error_code unlisted;  // A folder that can't be listed has no rotated files to offer.
  for (const auto& entry : std::filesystem::directory_iterator{live.parent_path(), unlisted}) {
    if (!RE2::FullMatch(entry.path().filename().string(), pattern)) continue;
    if (const auto status = status_of(entry.path().string())) found.push_back({entry.path().string(), *status});
  }
  // Within one tick of the file system's clock, the higher number is the older file.
  std::ranges::sort(found, [](const rotated_file& a, const rotated_file& b) {
    return std::tie(a.status.modified, b.path) < std::tie(b.status.modified, a.path);
  });
  return found;
}

std::optional<std::size_t> follower::read(file& current, std::uint64_t offset, std::span<char> into) {
  // Asked before reading, so that the old file's last lines are not missed.
  const bool replaced = was_replaced(current);
  const auto modified = current.status()->modified;
  const std::optional<std::size_t> count = current.read(into);
  // Asked after reading, so that no byte from after a truncation is taken for one from before it.
  if (!current.holds(last_read_, offset)) return switch_to_copy(current, offset) ? read(current, offset, into) : 0;
  if (count.value_or(0) == 0) return replaced ? count : std::nullopt;

  const std::span<char> tail = into.first(*count).last(std::min(*count, bytes_remembered));
  last_read_.append(tail.begin(), tail.end());
  last_read_.erase(0, last_read_.size() - std::min(last_read_.size(), bytes_remembered));
  last_modified_ = modified;
  return count;
}

/// A writer goes on with the old file until it reopens the log, which shows when the new file is no longer empty.
bool follower::was_replaced(const file& current) const {
  const auto live = status_of(path_);
  return live && live->inode != current.status()->inode && live->size > 0;
}

bool follower::switch_to_copy(file& current, std::uint64_t offset) const {
  for (const rotated_file& candidate : rotated_files(path_)) {
    if (candidate.status.modified < last_modified_) continue;
    if (file copy{candidate.path}; copy.holds(last_read_, offset)) {
      copy.seek(offset);
      current = std::move(copy);
      return true;
    }
  }
  return false;
}

std::optional<file> follower::successor(const file& ended) {
  if (!status_of(path_)) return std::nullopt;
  // A reader that has fallen behind may have several rotations to catch up on.
  const std::uint64_t inode = ended.status()->inode;
  const std::vector<rotated_file> rotated = rotated_files(path_);
  auto next = std::ranges::find(rotated, inode, [](const rotated_file& f) { return f.status.inode; });
  // The one that ended is not among them if it was truncated, compressed or removed. Then their times tell.
  const auto read_until =
      inode == status_of(path_).value_or(file_status{}).inode ? last_modified_ : ended.status()->modified;
  if (next == rotated.end()) {
    next = std::ranges::find_if(rotated, [&](const rotated_file& f) { return f.status.modified >= read_until; });
  }
  for (const rotated_file& packed : rotated_files(path_, true)) {
    if (packed.status.modified <= read_until) continue;
    std::fprintf(stderr, "%s was compressed before it had been read, and is skipped\n", packed.path.c_str());
  }
  next = std::find_if(next, rotated.end(), [&](const rotated_file& f) {
    return f.status.inode != inode && f.status.inode != previous_inode_;
  });
  previous_inode_ = inode;
  last_read_.clear();
  return file{next == rotated.end() ? path_ : next->path};
}

}  // namespace input
