#include "sources/input_file.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

namespace validator {
namespace {

constexpr std::size_t lines_a_turn = 256;
/// Enough to pay for waking a thread, and few enough for the cache.
constexpr std::size_t lines_to_read_ahead = 8192;
/// Each file that is read ahead holds a few megabytes.
constexpr std::size_t most_files_to_read_ahead = 4;
constexpr std::size_t least_memory_to_read_ahead = std::size_t{256} << 20;
/// How far a sender's clock may be ahead of this machine's.
constexpr duration clock_tolerance = std::chrono::minutes(1);

}  // namespace

input_file::input_file(const std::string& path, std::size_t source, const settings& options,
                       const std::optional<input::position>& resume_at)
    : options_(options),
      source_(source),
      reader_(path, options, resume_at),
      name_(reader_.reader().name()),
      progress_(reader_.progress()),
      live_(options.follow || !progress_.size),
      reads_ahead_(!live_ && options.files.size() <= most_files_to_read_ahead &&
                   options.memory_limit >= least_memory_to_read_ahead) {
  if (options.checkpoint_dir && !progress_.size) {
    throw std::runtime_error(
        fmt::format("--checkpoint-dir needs files that can be read again, and {} is not one", name_));
  }
}

bool input_file::read_some(partition& state, seriate::processing_time now) {
  const line_batch& batch = next_batch();
  const instant machine_time = live_ ? instant(std::chrono::system_clock::now()) : instant::max();
  const auto take = [&](const line_batch::line& line) {
    origin from{.name = name_, .number = line.number, .text = line.text, .source = source_};
    if (live_ && line.parsed.is == parsed_line::kind::event)
      from.ceiling = ceiling_for(line.parsed.event.time, machine_time);
    state.take(line.parsed, from);
  };
  const name_table& names = state.names();
  batch.for_each([&](std::uint32_t hash) { names.prefetch_index(hash); },
                 [&](std::uint32_t hash) { names.prefetch_slot(hash); }, take);
  progress_ = batch.progress;

  const bool gave_lines = !batch.empty();
  if (batch.stopped_at == input::status::end) {
    state.finish(source_);
    return gave_lines;
  }
  if (batch.stopped_at == input::status::waiting) {
    if (gave_lines || !waiting_since_) waiting_since_ = now;
    state.set_caught_up(true, source_);
  } else if (std::exchange(waiting_since_, std::nullopt)) {
    // A backlog is not silence, even if it holds no event.
    state.set_caught_up(false, source_);
  }
  return gave_lines;
}

const line_batch& input_file::next_batch() {
  if (!reads_ahead_) {
    reader_.fill(batch_, lines_a_turn);
    return batch_;
  }
  if (!ahead_) {
    ahead_.emplace([this](line_batch& batch) {
      reader_.fill(batch, lines_to_read_ahead);
      return batch.stopped_at != input::status::end;
    });
  }
  return *ahead_->next();
}

/// A followed log can't be ahead of the clock. A pipe may carry a simulation that is, but it gets there by steps.
instant input_file::ceiling_for(instant time, instant machine_time) {
  const instant plausible = options_.follow ? machine_time : std::max(machine_time, previous_time_);
  previous_time_ = time;
  return seriate::saturating_add(plausible, clock_tolerance);
}

void input_file::expect_end() {
  reader_.fill(batch_, 1);
  if (batch_.stopped_at == input::status::end) return;
  throw std::runtime_error(
      fmt::format("{} has changed: it has grown since a checkpoint recorded its end. To start over, remove {}; "
                  "--follow reads a file "
                  "that is still being written",
                  name_, options_.checkpoint_dir->string()));
}

}  // namespace validator
