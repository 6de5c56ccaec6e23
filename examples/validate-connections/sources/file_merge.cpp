#include "sources/file_merge.hpp"

#include <algorithm>
#include <chrono>

namespace validator {
namespace {

using namespace std::chrono_literals;

/// For this long a pipe or followed file with nothing to give keeps its turn: its writer may only be slower than we
/// are.
constexpr duration patience = 1s;
constexpr auto longest_sleep = 20ms;

}  // namespace

file_merge::file_merge(const settings& options, partition& state, const std::optional<input_cursor>& resume_at)
    : options_(options), state_(state), lines_before_(state.tallies().lines()) {
  for (const std::string& path : options.files) {
    const std::size_t source = files_.size();
    const auto position = resume_at ? std::optional(resume_at->sources.at(source)) : std::nullopt;
    input_file& file = files_.emplace_back(path, source, options, position);
    if (state.is_finished(source)) {
      file.expect_end();
    } else {
      open_.push_back(&file);
    }
  }
}

bool file_merge::read_some(seriate::processing_time now) {
  if (options_.max_delay) {
    std::ranges::sort(open_, {},
                      [&](auto* file) { return std::pair(state_.progress(file->source()), file->source()); });
  }
  for (input_file* file : open_) {
    const bool gave_lines = file->read_some(state_, now);
    if (state_.is_finished(file->source())) {
      std::erase(open_, file);
      return true;
    }
    if (gave_lines || now - *file->waiting_since() < patience) return gave_lines;
  }
  return false;
}

void file_merge::wait() const {
  // The one that ran dry last is the one that holds the others up, or the likeliest to go on.
  const auto latest = std::ranges::max_element(open_, {}, &input_file::waiting_since);
  (*latest)->wait(longest_sleep);
}

bool file_merge::has_unread_file() const {
  return !options_.follow && std::ranges::any_of(open_, [](auto* file) { return file->progress().size.has_value(); });
}

input_cursor file_merge::cursor() const {
  input_cursor where;
  for (const input_file& file : files_) where.sources.push_back(file.progress().position);
  return where;
}

run_status file_merge::status() const {
  run_status status{.lines = state_.tallies().lines() - lines_before_,
                    .watermark = state_.watermark(),
                    .events_held = state_.events_held()};
  std::uint64_t read = 0;
  std::uint64_t total = 0;
  for (const input_file& file : files_) {
    const std::optional<std::uint64_t> size = file.progress().size;
    if (!size) return status;
    read += std::min(file.progress().position.offset, *size);
    total += *size;
  }
  status.lag = total - read;
  if (!options_.follow && total != 0) status.share_read = static_cast<double>(read) / static_cast<double>(total);
  return status;
}

}  // namespace validator
