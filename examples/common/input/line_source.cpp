#include "input/line_source.hpp"

#include <poll.h>
#include <xxhash.h>

#include <algorithm>
#include <new>
#include <utility>

namespace input {
namespace {

using namespace std::chrono_literals;

// Large enough to make system calls rare, and small enough to be parsed from the processor's cache.
constexpr std::size_t read_size = std::size_t{128} << 10U;
// Work on one endless line stops this often, so that the caller can see to signals.
constexpr std::size_t reads_between_pauses = 512;
constexpr auto follow_interval = 20ms;

}  // namespace

line_source::line_source(const std::string& path, const reader_options& options)
    : file_{path},
      name_{file_.name()},
      hash_{nullptr, [](XXH3_state_s* state) { XXH3_freeState(state); }},
      buffer_(padding) {
  if (options.follow && path != "-" && file_.status()) follower_.emplace(path);
  if (options.resumable || options.resume_at) {
    hash_.reset(XXH3_createState());
    if (XXH3_64bits_reset(hash_.get()) != XXH_OK) throw std::bad_alloc{};
  }
  if (options.resume_at) resume(path, *options.resume_at);
}

line_source::peeked line_source::read_on(std::size_t from) {
  while (true) {
    const std::size_t held = end_ - begin_;
    if (ended_) return held == from ? peeked{outcome::end} : cut(begin_ + from, end_, end_);
    if (held > max_line_bytes + 1) return cut(begin_ + from, end_, end_);
    const std::size_t searched = line_end_known_ ? held : from;
    if (!fill()) return {outcome::waiting};
    if (const std::size_t stop = find_line_end(begin_ + searched); stop != end_) {
      return cut(begin_ + from, stop, stop + 1);
    }
  }
}

/// Drops what has been consumed, and reads more. False if there is nothing just now.
bool line_source::fill() {
  hash_consumed();
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  buffer_offset_ += begin_;
  end_ -= begin_;
  hashed_ = begin_ = 0;
  buffer_.resize(std::max(buffer_.size(), end_ + read_size + padding));

  const std::span<char> room{buffer_.data() + end_, read_size};
  const auto count = follower_ ? follower_->read(file_, buffer_offset_ + end_, room) : file_.read(room);
  end_ += count.value_or(0);
  buffer_[end_] = '\0';
  if (!count) return false;
  ended_ = *count == 0;
  if (!line_end_known_) learn_line_end();
  return true;
}

void line_source::hash_consumed() {
  if (hash_) XXH3_64bits_update(hash_.get(), buffer_.data() + hashed_, begin_ - hashed_);
  hashed_ = begin_;
}

/// Excel's "CSV (Macintosh)" ends its lines with a carriage return alone.
void line_source::learn_line_end() {
  std::size_t feeds = 0;
  std::size_t lone_returns = 0;
  for (std::size_t i = 0; i < end_; ++i) {
    if (buffer_[i] == '\n') {
      ++feeds;
    } else if (i > 0 && buffer_[i - 1] == '\r' && buffer_[i] != '\r') {
      ++lone_returns;
    }
  }
  line_end_known_ = feeds + lone_returns > 0 || end_ > read_size;
  line_end_ = lone_returns > feeds ? '\r' : '\n';
}

bool line_source::skip_line(const std::function<void(std::string_view)>& keep) {
  if (!skipped_from_) skipped_from_ = position();
  for (std::size_t reads = 0; reads < reads_between_pauses; ++reads) {
    const std::size_t stop = find_line_end(begin_);
    const bool last = stop != end_ || ended_;
    if (keep && stop != begin_) keep({buffer_.data() + begin_, stop - begin_});
    begin_ = std::min(stop + 1, end_);
    if (last) {
      if (keep) keep("\n");
      ++lines_;
      skipped_from_.reset();
      return true;
    }
    if (!fill()) break;
  }
  return false;
}

bool line_source::next_file() {
  std::optional<file> next = follower_->successor(file_);
  if (next) start(std::move(*next));
  return next.has_value();
}

void line_source::start(file opened) {
  file_ = std::move(opened);
  if (hash_) XXH3_64bits_reset(hash_.get());
  buffer_offset_ = lines_ = 0;
  hashed_ = begin_ = end_ = 0;
  line_end_known_ = ended_ = false;
}

void line_source::resume(const std::string& path, const input::position& target) {
  std::vector<std::string> candidates{path};
  if (follower_) {
    // The file itself under a new name is the likeliest, then the live file, then copies from the newest on.
    for (const rotated_file& other : rotated_files(path)) {
      const bool same = other.status.inode == target.inode;
      candidates.insert(same ? candidates.begin() : std::ranges::find(candidates, path) + 1, other.path);
    }
  }
  for (const std::string& candidate : candidates) {
    if (follower_) {
      start(file{candidate});
      follower_.emplace(path);
    }
    if (skip_to(target)) return;
  }
  throw error{name_ + " has changed: its first " + std::to_string(target.offset) +
              " bytes are not the ones that were read before"};
}

bool line_source::skip_to(const input::position& target) {
  if (const auto bytes = size(); bytes && *bytes < target.offset) return false;
  while (buffer_offset_ + end_ < target.offset) {
    if (ended_) return false;
    begin_ = end_;
    if (fill()) continue;
    if (follower_) return false;
    file_.ready(1s);
  }
  begin_ = target.offset - buffer_offset_;
  lines_ = target.line;
  return target.offset == 0 || position().digest == target.digest;
}

void line_source::wait(std::chrono::milliseconds at_most) const {
  if (!follower_) {
    file_.ready(at_most);
    return;
  }
  // A file always counts as ready, so this can only sleep. Unlike `sleep_for`, `poll` lets a signal end that.
  ::poll(nullptr, 0, static_cast<int>(std::clamp(at_most, 0ms, follow_interval).count()));
}

std::optional<std::uint64_t> line_source::size() const {
  const auto status = file_.status();
  return status ? std::optional{status->size} : std::nullopt;
}

position line_source::position() {
  if (skipped_from_) return *skipped_from_;
  hash_consumed();
  return {.offset = offset(),
          .line = lines_,
          .digest = hash_ ? XXH3_64bits_digest(hash_.get()) : 0,
          .inode = follower_ ? file_.status()->inode : 0};
}

}  // namespace input
