#include "checkpoints/journal.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <seriate/checkpoint.hpp>

#include "program/log.hpp"

namespace validator {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

journal::journal(partition& state, const sink_list& sinks, const settings& options,
                 std::optional<std::filesystem::path> folder, fingerprint input)
    : state_(state),
      sinks_(sinks),
      options_(options),
      folder_(std::move(folder)),
      settings_(std::move(input)),
      next_checkpoint_(seriate::saturating_add(clock::now(), folder_ ? options.checkpoint_interval : 0s)),
      next_sink_(sinks.size()) {
  settings_.merge(options.rules_fingerprint());
}

journal::~journal() = default;

std::optional<input_cursor> journal::recover() try {
  if (!folder_) return std::nullopt;
  // Writing on another thread takes up to 64 MiB of buffers, for which a small memory limit has no room.
  std::function<void(std::function<void()>)> in_background;
  if (state_.memory_limit() >= std::size_t{512} << 20) {
    in_background = [this](auto job) { writing_ = std::async(std::launch::async, job); };
  }
  saver_ = state_.keep_in(*folder_, saved_, std::move(in_background));
  if (!saver_->resumed()) return std::nullopt;
  check_settings();
  start_publishing();
  return saved_.cursor;
} catch (const std::runtime_error& error) {
  throw std::runtime_error(
      fmt::format("cannot resume from {0}: {1}. To start over, remove {0}", folder_->string(), error.what()));
}

void journal::check_settings() const {
  fingerprint was = saved_.settings;
  fingerprint is = settings_;
  // Another delay is safe, but a held run can't become a streaming one or the other way round.
  if (!was["--max-delay"].empty() && !is["--max-delay"].empty()) was["--max-delay"] = is["--max-delay"];
  // A preset's patterns are mended from release to release, and the events that have been saved stay as good as they
  // were.
  if (options_.has_preset && !was["--pattern"].empty()) was["--pattern"] = is["--pattern"];
  for (const auto& setting : was) is.try_emplace(setting.first);
  const auto shown = [](const std::string& value) { return value.empty() ? "not set" : value; };
  for (const auto& [name, value] : is) {
    if (was[name] == value) continue;
    throw std::runtime_error(
        fmt::format("the settings have changed: {} was {}, and now is {}", name, shown(was[name]), shown(value)));
  }
}

bool journal::is_gathering() const { return saver_ && saver_->busy() && next_sink_ == sinks_.size(); }

bool journal::due(seriate::processing_time now) const {
  return superseded_ || is_gathering() || state_.outbox_is_full() ||
         (now >= next_checkpoint_ && next_sink_ == sinks_.size());
}

bool journal::checkpoint(const input_cursor& cursor) {
  // Reading waits for the disk rather than let verdicts, or what is yet to be written, outgrow the memory limit.
  const bool pressed =
      state_.outbox_is_full() || (saver_ && saver_->stats().backlog_bytes > state_.memory_limit() / 16);
  if (next_sink_ == sinks_.size() && !is_gathering()) {
    // With nothing to save, publishing is cheap, so verdicts need not wait for long.
    next_checkpoint_ = seriate::saturating_add(clock::now(), saver_ ? options_.checkpoint_interval : 100ms);
    const bookmark mark = describe(cursor);
    if (saver_ && (mark != saved_ || !saved_outbox_was_empty_ || !state_.outbox().empty())) {
      saver_->begin();
    } else {
      saved_ = mark;
      start_publishing();
    }
  }
  work(pressed, cursor);
  return !superseded_;
}

void journal::work(bool to_the_end, const input_cursor& cursor) try {
  if (!saver_ || superseded_) return;
  const auto prepare = [&] { state_.push_batch(), saved_ = describe(cursor); };
  if (to_the_end ? saver_->finish(prepare) : saver_->step(prepare)) start_publishing();
} catch (const seriate::snapshot_error& error) {
  superseded_ = error.cause() == seriate::snapshot_fault::superseded;
  if (!superseded_) throw;
}

bookmark journal::describe(const input_cursor& cursor) const {
  bookmark mark{settings_, cursor, {}};
  for (const auto& destination : sinks_) mark.sink_positions[destination->name()] = destination->position();
  return mark;
}

void journal::start_publishing() {
  unpublished_ = std::exchange(state_.outbox(), {});
  saved_outbox_was_empty_ = unpublished_.empty();
  next_sink_ = 0;
}

bool journal::publish() {
  if (next_sink_ == sinks_.size()) return true;
  work(false, saved_.cursor);  // Nothing is being gathered, so this only hears how the writing went.
  if (superseded_ || (saver_ && saver_->busy())) return true;
  for (; next_sink_ < sinks_.size(); ++next_sink_) {
    if (clock::now() < next_retry_) return false;
    sink& destination = *sinks_[next_sink_];
    try {
      destination.publish(unpublished_, saved_.sink_positions[destination.name()]);
    } catch (const sink_unavailable& error) {
      retry_pause_ = std::clamp<duration>(2 * retry_pause_, 100ms, 5s);
      next_retry_ = clock::now() + retry_pause_;
      log(fmt::format("{} is unavailable: {}; trying again in {}", destination.name(), error.what(),
                      input::format_duration(retry_pause_)));
      return false;
    }
    if (std::exchange(retry_pause_, {}) != duration::zero()) log(destination.name() + " is available again");
  }
  (void)std::exchange(unpublished_, {});  // Assigning alone would keep the memory of its text.
  return true;
}

bool journal::settle(const input_cursor& cursor) {
  work(true, cursor);
  if (!publish()) return false;
  if (checkpoint(cursor)) work(true, cursor);
  return publish();
}

}  // namespace validator
