#include "sources/file_source.hpp"

#include <chrono>
#include <future>
#include <optional>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

#include "checkpoints/journal.hpp"
#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "program/stop_signal.hpp"
#include "sources/file_merge.hpp"

namespace validator {
namespace {

using clock = seriate::processing_time::clock;

std::runtime_error in_use(const std::filesystem::path& folder) {
  return std::runtime_error(fmt::format("another process is using the checkpoints in {}", folder.string()));
}

/// Nothing hands files from one process to another, so a second one is a mistake, and is told so before it does harm.
std::optional<file_handle> lock(const std::optional<std::filesystem::path>& folder) {
  if (!folder) return std::nullopt;
  make_folder(*folder);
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
  explicit file_run(const run_context& context)
      : context_(context),
        options_(context.options),
        lock_(lock(options_.checkpoint_dir)),
        state_(options_, options_.memory_limit, options_.files.size()),
        journal_(state_, context.sinks, options_, options_.checkpoint_dir, describe_run(options_)),
        resumed_at_(journal_.recover()),
        files_(options_, state_, resumed_at_) {}

  run_result run() {
    if (resumed_at_) {
      log(fmt::format(
          "{} {}", resumed_at_->ended ? "the input has already been judged, says the checkpoint in" : "resuming from",
          options_.checkpoint_dir->string()));
    }
    const bool all_published = publish() && read() && conclude();
    return {state_.tallies(), !options_.follow, !all_published || files_.has_unread_file()};
  }

 private:
  // Each of these is false if a signal came while a sink was down.

  bool read() {
    progress_log progress(options_.log_interval);
    auto next_report = seriate::saturating_add(clock::now(), options_.log_interval);
    while (!files_.ended() && stop_signal() == 0) {
      const auto now = clock::now();
      const bool busy = files_.read_some(now);
      state_.tick(now);
      const bool due = journal_.due(now);
      if ((due || has_tried_publishing()) && !publish()) return false;
      if (due) {
        checkpoint(files_.cursor());
        publishing_ = std::async([this] { return journal_.publish(); });
      }
      if (progress.due(now)) progress.show(now, files_.status());
      if (options_.follow && now >= next_report) {
        context_.on_progress(state_.tallies());
        next_report = seriate::saturating_add(now, options_.log_interval);
      }
      if (!busy) files_.wait();
    }
    return true;
  }

  /// What is held is judged now, unless a later run will go on with it.
  bool conclude() {
    if (!publish()) return false;
    input_cursor cursor = files_.cursor();
    cursor.ended = files_.ended() || !options_.checkpoint_dir;
    if (cursor.ended) state_.end_input();
    if (!commit(cursor)) return false;
    // Once more, with an empty outbox, so that the next run has nothing to repeat.
    return !options_.checkpoint_dir || commit(cursor);
  }

  bool commit(const input_cursor& cursor) {
    checkpoint(cursor);
    return publish();
  }

  void checkpoint(const input_cursor& cursor) {
    if (!journal_.checkpoint(cursor)) throw in_use(*options_.checkpoint_dir);
  }

  [[nodiscard]] bool has_tried_publishing() const {
    return publishing_.valid() && publishing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  }

  /// Returns once the saved outbox is out.
  bool publish() {
    if (publishing_.valid() && publishing_.get()) return true;
    while (!journal_.publish()) {
      if (stop_signal() != 0) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return true;
  }

  const run_context& context_;
  const settings& options_;
  std::optional<file_handle> lock_;
  partition state_;
  journal journal_;
  std::optional<input_cursor> resumed_at_;
  file_merge files_;
  std::future<bool> publishing_;  // The first try, while reading goes on. It is last, so that its thread ends first.
};

}  // namespace

run_result file_source::run(const run_context& context) { return file_run(context).run(); }

}  // namespace validator
