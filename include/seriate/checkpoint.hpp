// Checkpoints in a folder, which don't stop the stream and write only what has changed. See docs/checkpoints.md.
//
// The parts are those that `save` takes. Link to seriate::snapshot.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <seriate/detail/checkpoint/engine.hpp>
#include <seriate/detail/checkpoint/tables.hpp>
#include <seriate/row_table.hpp>
#include <seriate/snapshot.hpp>

namespace seriate {

struct checkpoint_options {
  /// Is given a job that writes and flushes, and has another thread run it. There is one job at a time, and it may
  /// outlive the checkpointer. Without this, `step` writes and flushes.
  std::function<void(std::function<void()>)> run_in_background{};
  /// Loads the parts if the folder's newest `checkpoint-NNNNNNNNNNNN` is a plain snapshot, which is otherwise refused.
  std::function<void(const std::filesystem::path&)> load_snapshot{};
};

struct checkpoint_stats {
  std::uint64_t bytes_written = 0;  ///< Since construction.
  std::uint64_t folder_bytes = 0;   ///< Of the data files that the last checkpoint taken needs, or the next so far.
  std::size_t backlog_bytes = 0;    ///< In memory until they are on the disk.
};

namespace detail::checkpoint {

/// Another folder than a real one, or other sizes than the usual.
struct setting {
  std::shared_ptr<folder> place;
  tuning sizes{};
};

template <class T>
concept part = !std::is_const_v<T> && !std::same_as<T, checkpoint_options>;

/// Puts the folder's name before the cause of whatever `operation` refuses.
void on_folder(const std::filesystem::path& path, auto operation) {
  snapshot::on_file(path, [&] {
    try {
      operation();
    } catch (const snapshot_error& error) {
      constexpr std::string_view subject = "the snapshot";
      if (!std::string_view(error.what()).starts_with(subject)) throw;
      throw snapshot_error(error.cause(), "the checkpoint" + std::string(error.what()).substr(subject.size()));
    }
  });
}

struct do_nothing {
  void operator()() const noexcept {}
};

}  // namespace detail::checkpoint

/// Keeps checkpoints of some parts in a folder. A checkpoint is the parts' state at one moment, during a call of
/// `step`.
///
/// It keeps references to the parts. Call it from the thread that changes them, and not from their callbacks. If it is
/// destroyed while `busy`, the folder is left as by a crash: with the last finished checkpoint.
class checkpointer : detail::pinned {
 public:
  /// Makes the folder if need be, and loads its newest checkpoint, if there is one, into the parts. Throws
  /// `snapshot_error` as `load` does, and the parts are then as they were.
  template <detail::checkpoint::part... Parts>
  explicit checkpointer(const std::filesystem::path& folder, Parts&... parts)
      : checkpointer(folder, checkpoint_options{}, parts...) {}

  template <detail::checkpoint::part... Parts>
  checkpointer(const std::filesystem::path& folder, checkpoint_options options, Parts&... parts)
      : checkpointer(real(folder), std::move(options), parts...) {}

  template <detail::checkpoint::part... Parts>
  checkpointer(const detail::checkpoint::setting& where, checkpoint_options options, Parts&... parts)
      : path_(where.place->path()), run_in_background_(std::move(options.run_in_background)) {
    open(
        where, options, [&](auto& archive) { detail::snapshot::save_parts(archive, parts...); },
        [&](auto& archive) { detail::snapshot::load_parts(archive, detail::checkpoint::do_nothing{}, parts...); });
  }

  /// Whether the folder had a checkpoint.
  [[nodiscard]] bool resumed() const noexcept { return resumed_; }

  /// Asks for a checkpoint, which later steps take. It does nothing if the last one has not been taken yet.
  void begin() noexcept { engine_->begin(); }

  /// Does a bounded piece of the work, in proportion to what has changed since the last step. Returns whether this call
  /// took the checkpoint; if so, it called `prepare()` just before it read the parts. It may call that in vain.
  ///
  /// If it throws, it has taken nothing and lost nothing, and the next call tries again. The cause is `io` if the
  /// writing has failed, and `superseded`, for good, if another owner has finished a checkpoint in the folder.
  template <std::invocable Prepare = detail::checkpoint::do_nothing>
  bool step(Prepare&& prepare = {}) {
    if (disk().needs_attention()) {
      if (!run_in_background_) disk().work(true);
      throw_failure();
    }
    const bool took = engine_->is_gathering() && engine_->step(prepare);
    if (run_in_background_ && disk().needs_attention()) hand_over();
    return took;
  }

  /// Returns when all that was begun is on the disk. Otherwise it is like `step`.
  template <std::invocable Prepare = detail::checkpoint::do_nothing>
  bool finish(Prepare&& prepare = {}) {
    disk().take_failure();  // If its cause is still there, it comes again.
    bool took = false;
    while (engine_->is_gathering()) {
      if (engine_->is_held_up()) write_all();
      took = step(prepare);
    }
    write_all();
    return took;
  }

  /// Takes a checkpoint of the parts as they are now, and returns when it is on the disk.
  void save() {
    begin();
    finish();
  }

  /// Whether a checkpoint has been begun and is not on the disk yet.
  [[nodiscard]] bool busy() const noexcept { return engine_->is_gathering() || finished() != taken(); }
  /// How many checkpoints it has taken.
  [[nodiscard]] std::uint64_t taken() const noexcept { return engine_->files().taken(); }
  /// How many of them are on the disk; they get there in order. Any thread may ask.
  [[nodiscard]] std::uint64_t finished() const noexcept { return disk().finished(); }

  [[nodiscard]] checkpoint_stats stats() const noexcept {
    return {disk().bytes_written(), engine_->files().total_size(), disk().backlog()};
  }

 private:
  static detail::checkpoint::setting real(const std::filesystem::path& folder) {
    detail::checkpoint::setting where;
    detail::checkpoint::on_folder(folder,
                                  [&] { where.place = std::make_shared<detail::checkpoint::posix_folder>(folder); });
    return where;
  }

  void open(const detail::checkpoint::setting& where, const checkpoint_options& options,
            detail::checkpoint::engine::save_function save_parts,
            const std::function<void(detail::checkpoint::input_archive&)>& load_parts) {
    std::optional<detail::checkpoint::reader> found;
    detail::checkpoint::on_folder(path_, [&] {
      found.emplace(*where.place);
      resumed_ = found->has_parts() || found->is_snapshot();
      // Its owner may have died before it had flushed the name, and the caller is about to rely on it.
      if (resumed_) where.place->sync();
      engine_.emplace(where.place, where.sizes, *found, std::move(save_parts));
      if (found->has_parts()) engine_->load(*found, load_parts);
      if (found->is_snapshot() && !options.load_snapshot) detail::refuse_type("a plain snapshot", "a checkpoint");
    });
    if (found->is_snapshot()) options.load_snapshot(path_ / detail::checkpoint::head_name(found->number()));
    if (!found->has_parts()) engine_->find_containers();
  }

  [[nodiscard]] detail::checkpoint::writer& disk() const noexcept { return *engine_->files().disk(); }

  void throw_failure() {
    if (const std::exception_ptr failure = disk().take_failure()) {
      detail::checkpoint::on_folder(path_, [&] { std::rethrow_exception(failure); });
    }
  }

  void write_all() {
    disk().work();
    throw_failure();
  }

  /// A failure here waits for the next call, since this one may have a checkpoint to report.
  void hand_over() noexcept {
    if (has_job_->exchange(true)) return;
    try {
      run_in_background_([writer = engine_->files().disk(), has_job = has_job_] {
        writer->work();
        *has_job = false;
      });
    } catch (...) {
      *has_job_ = false;
      disk().fail(std::current_exception());
    }
  }

  std::filesystem::path path_;
  std::function<void(std::function<void()>)> run_in_background_;
  std::shared_ptr<std::atomic<bool>> has_job_ = std::make_shared<std::atomic<bool>>();
  std::optional<detail::checkpoint::engine> engine_;
  bool resumed_ = false;
};

}  // namespace seriate
