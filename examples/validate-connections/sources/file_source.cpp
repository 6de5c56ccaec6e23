#include <deque>
#include <thread>

#include <fmt/format.h>

#include "checkpoints/journal.hpp"
#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "report/report.hpp"
#include "sources/input_file.hpp"
#include "sources/source.hpp"

namespace validator {
namespace {

using clock = seriate::processing_time::clock;

std::runtime_error in_use(const std::filesystem::path& folder) {
  return std::runtime_error(fmt::format("another process is using the checkpoints in {}", folder.string()));
}

/// Nothing hands files from one process to another, so a second one is a mistake, and is told so before it does harm.
std::optional<file_handle> lock(const std::optional<std::filesystem::path>& folder) {
  if (!folder) return std::nullopt;
  std::filesystem::create_directories(*folder);
  sync_folder(*folder / "..");
  file_handle handle = file_handle::for_reading(*folder);
  if (!handle.try_lock()) throw in_use(*folder);
  return handle;
}

/// The files themselves are recognised by their content, as they are opened.
fingerprint describe_run(const settings& options) {
  const auto path = [](const auto& given) { return given ? absolute(*given).lexically_normal().string() : ""; };
  return {{"the number of input files", std::to_string(options.files.size())},
          {"--follow", options.follow ? "set" : ""},
          {"--max-delay", options.max_delay ? input::format_duration(*options.max_delay) : ""},
          {"--output", path(options.output)},
          {"--rejects", path(options.rejects)}};
}

class file_run {
 public:
  file_run(const settings& options, const sink_list& sinks)
      : options_(options),
        lock_(lock(options_.checkpoint_dir)),
        state_(options_, options_.memory_limit, options_.files.size()),
        journal_(state_, sinks, options_, options_.checkpoint_dir, describe_run(options_)) {}

  run_result run() {
    const std::optional<input_cursor> resumed = journal_.recover();
    for (std::size_t source = 0; source < options_.files.size(); ++source) {
      files_.emplace_back(options_, source, resumed ? std::optional(resumed->sources.at(source)) : std::nullopt);
      state_.is_finished(source) ? files_.back().expect_end() : open_.push_back(&files_.back());
    }
    if (resumed) {
      const char* news = resumed->ended ? "the input has already been judged, says the checkpoint in" : "resuming from";
      log(fmt::format("{} {}", news, options_.checkpoint_dir->string()));
    }
    const bool all_published = insist([&] { return journal_.publish(); }) && read() && conclude();
    const bool unread =
        !options_.follow && std::ranges::any_of(open_, [](auto* file) { return file->size.has_value(); });
    name_wrong_clocks();
    return {state_.tallies(), !options_.follow, !all_published || unread};
  }

 private:
  // Each of these three is false if a signal came while a sink was down.

  bool read() {
    progress_log progress(options_.log_interval);
    const std::uint64_t lines_before = state_.tallies().lines();
    while (!open_.empty() && stop_signal() == 0) {
      const auto now = clock::now();
      const input_file* const dry = read_some(now);
      state_.tick(now);
      const bool due = journal_.due(now);
      if (due && !journal_.checkpoint(cursor(false))) throw in_use(*options_.checkpoint_dir);
      if (!insist([&] { return journal_.publish(); })) return false;
      if (progress.due(now) && progress.show(now, status(lines_before)) && options_.follow)
        write_report(options_, &state_.tallies());
      if (dry != nullptr && !due) dry->wait();
    }
    return true;
  }

  /// What is held is judged now, unless a later run will go on with it.
  bool conclude() {
    const auto commit = [&](bool ended) {
      const bool published = insist([&] { return journal_.settle(cursor(ended)); });
      if (journal_.is_superseded()) throw in_use(*options_.checkpoint_dir);
      return published;
    };
    const bool ends = open_.empty() || !options_.checkpoint_dir;
    while (ends && !state_.end_input()) {
      if (!commit(false)) return false;
    }
    // The second time its outbox is empty, so that the next run has nothing to repeat.
    return commit(ends) && (!options_.checkpoint_dir || commit(ends));
  }

  static bool insist(const auto& publish) {
    for (; !publish(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      if (stop_signal() != 0) return false;
    }
    return true;
  }

  /// Streaming, this reads the file that is furthest behind in time, since all that the others gave meanwhile would
  /// have to be held. One that has run dry keeps its turn for a second: its writer may only be slower than we are. If
  /// no line came, it gives the file to wait for.
  const input_file* read_some(seriate::processing_time now) {
    if (options_.max_delay) {
      std::ranges::sort(open_, {}, [&](auto* file) { return std::pair(state_.line(file->source), file->source); });
    }
    bool gave_lines = false;
    for (input_file* file : open_) {
      gave_lines |= file->read_some(state_, now);
      if (state_.is_finished(file->source)) return std::erase(open_, file), nullptr;
      if (!file->dry_since || now - *file->dry_since < std::chrono::seconds(1)) return gave_lines ? nullptr : file;
    }
    return gave_lines ? nullptr : *std::ranges::max_element(open_, {}, &input_file::dry_since);
  }

  void name_wrong_clocks() const {
    std::vector<instant> lines;
    for (const input_file& file : files_) {
      if (file.line != instant::min()) lines.push_back(file.line);
    }
    std::ranges::sort(lines);
    for (const input_file& file : files_) {
      if (file.line == instant::min()) continue;
      const auto [first, last] = std::minmax(file.line, lines[(lines.size() - 1) / 2]);
      if (distance(first, last) <= options_.rules.max_attempt) continue;
      log(fmt::format("{} ends {} {} the other files; if it covers the same time, its clock is off", file.name,
                      input::roughly(distance(first, last)), file.line == last ? "ahead of" : "behind"));
    }
  }

  [[nodiscard]] input_cursor cursor(bool ended) const {
    input_cursor where{{}, ended};
    for (const input_file& file : files_) where.sources.push_back(file.position);
    return where;
  }

  [[nodiscard]] run_status status(std::uint64_t lines_before) const {
    run_status status{.lines = state_.tallies().lines() - lines_before,
                      .watermark = state_.watermark(),
                      .events_held = state_.events_held()};
    std::uint64_t read = 0;
    std::uint64_t total = 0;
    for (const input_file& file : files_) {
      if (!file.size) return status;
      read += std::min(file.position.offset, *file.size);
      total += *file.size;
    }
    status.lag = total - read;
    if (!options_.follow && total != 0) status.share_read = static_cast<double>(read) / static_cast<double>(total);
    return status;
  }

  const settings& options_;
  std::optional<file_handle> lock_;
  partition state_;
  journal journal_;
  std::deque<input_file> files_;
  std::vector<input_file*> open_;
};

}  // namespace

run_result read_files(const settings& options, const sink_list& sinks) { return file_run(options, sinks).run(); }

}  // namespace validator
