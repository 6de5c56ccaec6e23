#include "sources/input_file.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace validator {
namespace {

constexpr std::size_t lines_a_turn = 256;
/// How far a sender's clock may be ahead of this machine's.
constexpr duration clock_tolerance = std::chrono::minutes(1);

}  // namespace

input_file::input_file(const std::string& path, std::size_t source, const settings& options,
                       const std::optional<input::position>& resume_at)
    : options_(options),
      source_(source),
      reader_(path, options.vocabulary.fields(),
              {.follow = options.follow, .resumable = options.checkpoint_dir.has_value(), .resume_at = resume_at}),
      parser_(options.vocabulary, options.rules.steps),
      live_(options.follow || !reader_.size()) {
  if (options.checkpoint_dir && !reader_.size()) {
    throw std::runtime_error(
        fmt::format("--checkpoint-dir needs files that can be read again, and {} is not one", reader_.name()));
  }
  if (!options.rejects) return;
  reader_.on_overlong([this](std::string_view piece) {
    overlong_line_is_cut_ |= overlong_line_.size() + piece.size() > options_.memory_limit / 8;
    if (!overlong_line_is_cut_) overlong_line_ += piece;
  });
}

bool input_file::read_some(partition& state, seriate::processing_time now) {
  const instant machine_time = live_ ? instant(std::chrono::system_clock::now()) : instant::max();
  for (std::size_t lines = 0; lines < lines_a_turn; ++lines) {
    switch (reader_.next()) {
      case input::status::record:
        take_record(state, machine_time);
        break;
      case input::status::bad_line:
        take_bad_line(state);
        // It may be long, so the outbox gets a chance to be emptied.
        lines += reader_.line().size() / 1024;
        break;
      case input::status::waiting:
        if (lines != 0 || !waiting_since_) waiting_since_ = now;
        state.set_caught_up(true, source_);
        return lines != 0;
      case input::status::end:
        state.finish(source_);
        return lines != 0;
    }
  }
  // A backlog is not silence, even if it holds no event.
  if (std::exchange(waiting_since_, std::nullopt)) state.set_caught_up(false, source_);
  return true;
}

void input_file::expect_end() {
  if (reader_.next() == input::status::end) return;
  throw std::runtime_error(
      fmt::format("{} has changed: it has grown since a checkpoint recorded its end. To start over, remove {}; "
                  "--follow reads a file "
                  "that is still being written",
                  reader_.name(), options_.checkpoint_dir->string()));
}

origin input_file::current_line() const {
  return {.name = reader_.name(), .number = reader_.line_number(), .text = reader_.line(), .source = source_};
}

void input_file::take_record(partition& state, instant machine_time) {
  const parsed_line& line = parser_.parse(reader_.values());
  origin from = current_line();
  if (live_) {
    // A followed log can't be ahead of the clock. A pipe may carry a simulation that is, but it gets there by steps.
    const instant plausible = options_.follow ? machine_time : std::max(machine_time, previous_time_);
    from.ceiling = seriate::saturating_add(plausible, clock_tolerance);
    previous_time_ = line.event.time;
  }
  state.take(line, from);
}

void input_file::take_bad_line(partition& state) {
  origin from = current_line();
  std::string cause(reader_.problem());
  const std::string whole = std::exchange(overlong_line_, {});
  if (std::exchange(overlong_line_is_cut_, false)) {
    cause += "; within --memory-limit only its start can be kept";
  } else if (!whole.empty()) {
    from.text = std::string_view(whole).substr(0, whole.size() - 1);
  }
  state.reject(cause, from);
}

}  // namespace validator
