#include "sources/input_file.hpp"

#include <algorithm>
#include <chrono>
#include <span>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <fmt/format.h>

namespace validator {
namespace {

constexpr std::size_t lines_a_turn = 256;
/// Enough to pay for waking a thread, and few enough to stay in the processor's cache.
constexpr std::size_t lines_to_read_ahead = 2048;
/// A batch of longer lines has fewer.
constexpr std::size_t usual_line_bytes = 128;

}  // namespace

input_file::input_file(const settings& options, std::size_t index, const std::optional<input::position>& resume_at)
    : source(index),
      options_(options),
      reader_(options.files[index], options.vocabulary.fields(),
              {.follow = options.follow, .resumable = options.checkpoint_dir.has_value(), .resume_at = resume_at}),
      parser_(options.vocabulary, options.rules.steps, options.files[index], options.follow),
      // Each file that is read ahead holds about 4 MB.
      reads_ahead_(reader_.size() && !options.follow && options.memory_limit / options.files.size() >= 64U << 20),
      batches_([this](batch& into) { return fill(into); }, reads_ahead_) {
  name = reader_.name();
  position = reader_.position();
  if (resume_at) position.last_time = parser_.times.previous = resume_at->last_time;
  size = reader_.size();
  if (options.checkpoint_dir && !size) {
    throw std::runtime_error(
        fmt::format("--checkpoint-dir needs files that can be read again, and {} is not one", name));
  }
  if (!options.rejects) return;
  reader_.on_overlong([this](std::string_view piece) {
    if (overlong_line_.size() <= options_.memory_limit / 16) overlong_line_ += piece;
  });
}

bool input_file::fill(batch& into) {
  using enum input::status;
  const std::size_t count = reads_ahead_ ? lines_to_read_ahead : lines_a_turn;
  into.lines.clear();
  into.room.resize(count * usual_line_bytes);
  auto& texts = into.texts.emplace(into.room.data(), into.room.size());
  std::size_t bytes = 0;
  const auto keep = [&](std::string_view text) {
    if (text.empty()) return std::string_view();
    bytes += text.size();
    char* const copy = static_cast<char*>(texts.allocate(text.size(), 1));
    return std::string_view(copy, text.copy(copy, text.size()));
  };
  while (into.lines.size() < count && bytes < into.room.size()) {
    into.stopped_at = reader_.next();
    if (into.stopped_at == waiting || into.stopped_at == end) break;
    auto& [parsed, number, text] = into.lines.emplace_back();
    number = reader_.line_number();
    if (into.stopped_at == record) {
      parser_.parse(reader_.values(), parsed);
    } else {
      parsed = {.is = parsed_line::kind::malformed, .problem = reader_.problem()};
    }
    parsed.event.client = keep(parsed.event.client);
    parsed.event.ap = keep(parsed.event.ap);
    parsed.problem = keep(parsed.problem);
    if (options_.rejects || parsed.is == parsed_line::kind::other_step) text = keep(reader_.line());
    if (overlong_line_.empty()) continue;
    if (const std::string whole = std::exchange(overlong_line_, {}); whole.ends_with('\n')) {
      text = keep({whole.data(), whole.size() - 1});
    } else {
      parsed.problem = keep(fmt::format("{}; within --memory-limit only its start can be kept", parsed.problem));
    }
  }
  into.position = reader_.position();
  into.position.last_time = parser_.times.previous;
  into.size = reader_.size();
  return into.stopped_at != end;
}

bool input_file::read_some(partition& state, seriate::processing_time now) {
  const batch& current = *batches_.next();
  for (std::span rest(current.lines); !rest.empty();) {
    const auto some = rest.first(std::min<std::size_t>(rest.size(), 64));
    for (const batch::entry& each : some) state.prefetch(each.parsed.event);
    for (const auto& [parsed, number, text] : some) state.take(parsed, {name, number, text, source});
    rest = rest.subspan(some.size());
  }
  position = current.position;
  size = current.size;

  const bool dry = current.stopped_at == input::status::waiting;
  dry ? state.set_caught_up(true, source) : state.push_batch();
  line = state.line(source).value_or(line);
  if (current.stopped_at == input::status::end) state.finish(source);
  if ((!dry && line != instant::min()) || distance(line_when_dry_, line) > std::chrono::seconds(5)) dry_since.reset();
  if (dry && !dry_since) std::tie(dry_since, line_when_dry_) = std::pair(now, line);
  return !current.lines.empty();
}

void input_file::expect_end() {
  if (reader_.next() == input::status::end) return;
  throw std::runtime_error(
      fmt::format("{} has changed: it has grown since a checkpoint recorded its end. To start over, remove {}; "
                  "--follow reads a file that is still being written",
                  name, options_.checkpoint_dir->string()));
}

}  // namespace validator
