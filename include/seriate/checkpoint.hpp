// Checkpoints in a folder, which don't stop the stream and write only what has changed. See docs/reference/saving.md.
//
// The parts are those that `save` takes. Link to seriate::snapshot.
#pragma once

#include <atomic>
#include <concepts>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include <seriate/detail/checkpoint/engine.hpp>
#include <seriate/detail/support/arguments.hpp>
#include <seriate/row_table.hpp>
#include <seriate/snapshot.hpp>

namespace seriate {

struct checkpoint_options {
  /// Is given a job that writes and flushes, and has another thread run it. There is one job at a time, and it may
  /// outlive the checkpointer. Without this, `step` writes and flushes.
  std::function<void(std::function<void()>)> run_in_background{};
  /// Loads the parts if the folder's newest `checkpoint-NNNNNNNNNNNN` is a plain snapshot, which is otherwise refused.
  std::function<void(const std::filesystem::path&)> load_snapshot{};
  /// Is called with the folder if its checkpoint has other parts or types, which is otherwise refused. It has to fill
  /// the parts, for which it can load the earlier ones with a checkpointer of its own.
  std::function<void(const std::filesystem::path&)> upgrade{};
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
        [&](auto& archive, auto& source) { detail::snapshot::load_parts(archive, source, parts...); });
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
  template <std::invocable Prepare = detail::ignore_all>
  bool step(Prepare&& prepare = {}) {
    if (disk().needs_attention) {
      if (!run_in_background_) disk().work(true);
      throw_failure();
    }
    const bool took = engine_->is_gathering() && engine_->step(prepare);
    if (run_in_background_ && disk().needs_attention) hand_over();
    return took;
  }

  /// Returns when all that was begun is on the disk. Otherwise it is like `step`.
  template <std::invocable Prepare = detail::ignore_all>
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
  [[nodiscard]] std::uint64_t finished() const noexcept { return disk().finished; }

  [[nodiscard]] checkpoint_stats stats() const noexcept {
    return {disk().bytes_written, engine_->files().total_size(), disk().backlog};
  }

 private:
  static detail::checkpoint::setting real(const std::filesystem::path& folder) try {
    return {std::make_shared<detail::checkpoint::posix_folder>(folder)};
  } catch (...) {
    detail::snapshot::rethrow_with_path(folder);
  }

  void open(const detail::checkpoint::setting& where, const checkpoint_options& options,
            detail::checkpoint::engine::save_function save_parts,
            const detail::checkpoint::engine::load_function& load_parts) {
    std::optional<detail::checkpoint::reader> found;
    try {
      found.emplace(*where.place);
      resumed_ = found->start.parts_size != 0 || found->is_snapshot;
      // Its owner may have died before it had flushed the name, and the caller is about to rely on it.
      if (resumed_) where.place->sync();
      engine_.emplace(where.place, where.sizes, *found, std::move(save_parts));
      if (found->is_snapshot && !options.load_snapshot) {
        detail::refuse_type("a plain snapshot", "a checkpoint", "Set the option load_snapshot");
      }
      if (resumed_ && !found->is_snapshot && try_to_load(*found, load_parts, options)) return;
    } catch (...) {
      detail::snapshot::rethrow_with_path(path_, "the checkpoint");
    }
    if (found->is_snapshot) {
      options.load_snapshot(path_ / detail::checkpoint::head_name(found->number));
    } else if (resumed_) {
      options.upgrade(path_);
    }
    engine_->find_containers();
  }

  /// Returns false if the checkpoint is one for `options.upgrade`.
  bool try_to_load(detail::checkpoint::reader& found, const detail::checkpoint::engine::load_function& load_parts,
                   const checkpoint_options& options) try {
    engine_->load(found, load_parts);
    return true;
  } catch (const snapshot_error& error) {
    if (error.cause() != snapshot_fault::other_type || !options.upgrade) throw;
    return false;
  }

  [[nodiscard]] detail::checkpoint::writer& disk() const noexcept { return *engine_->files().disk; }

  void throw_failure() try {
    if (const std::exception_ptr failure = disk().take_failure()) std::rethrow_exception(failure);
  } catch (...) {
    detail::snapshot::rethrow_with_path(path_, "the checkpoint");
  }

  void write_all() {
    disk().work();
    throw_failure();
  }

  /// A failure here waits for the next call, since this one may have a checkpoint to report.
  void hand_over() noexcept {
    if (has_job_->exchange(true)) return;
    try {
      run_in_background_([writer = engine_->files().disk, has_job = has_job_] {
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
