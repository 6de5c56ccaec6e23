#include "checkpoints/journal.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "program/log.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using clock = seriate::processing_time::clock;

/// With nothing to save, publishing is cheap, so verdicts need not wait for long or pile up.
constexpr duration unsaved_interval = 100ms;

constexpr duration first_retry_pause = 100ms;
constexpr duration longest_retry_pause = 5s;

constexpr const char* not_set = "not set";

std::string value_in(const fingerprint& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() || found->second.empty() ? not_set : found->second;
}

}  // namespace

journal::journal(partition& state, const sink_list& sinks, const settings& options,
                 const std::optional<std::filesystem::path>& folder, fingerprint input)
    : state_(state),
      sinks_(sinks),
      store_(folder),
      interval_(folder ? options.checkpoint_interval : unsaved_interval),
      settings_(std::move(input)),
      next_sink_(sinks.size()),
      next_checkpoint_(seriate::saturating_add(clock::now(), interval_)) {
  settings_.merge(options.rules_fingerprint());
}

std::optional<input_cursor> journal::recover() {
  std::optional<std::ifstream> file = store_ ? store_->open_newest() : std::nullopt;
  if (!file) return std::nullopt;
  try {
    saved_ = state_.load(*file);
    if (file->peek() != std::ifstream::traits_type::eof())
      throw std::runtime_error("it is damaged: data follows its end");
    check_settings(saved_.settings);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("cannot resume from {}: {}. To start over, remove {}",
                                         store_->current().string(), error.what(), store_->folder().string()));
  }
  store_->remove_older();
  start_publishing();
  return saved_.cursor;
}

void journal::check_settings(const fingerprint& saved) const {
  for (const fingerprint* either : {&saved, &settings_}) {
    for (const auto& [name, value] : *either) {
      if (value_in(saved, name) == value_in(settings_, name)) continue;
      // Another delay is safe, but a held run can't become a streaming one or the other way round.
      if (name == "--max-delay" && value_in(saved, name) != not_set && value_in(settings_, name) != not_set) continue;
      throw std::runtime_error(fmt::format("the settings have changed: {} was {}, and now is {}", name,
                                           value_in(saved, name), value_in(settings_, name)));
    }
  }
}

bool journal::due(seriate::processing_time now) const { return now >= next_checkpoint_ || state_.outbox_is_full(); }

bool journal::checkpoint(const input_cursor& cursor) {
  if (next_sink_ != sinks_.size())
    throw std::logic_error("a checkpoint would replace an outbox that is not yet published");
  const auto started = clock::now();
  const bookmark before = std::exchange(saved_, {settings_, cursor, {}});
  for (const auto& destination : sinks_) saved_.sink_positions[destination->name()] = destination->position();
  const bool changed = cursor != before.cursor || saved_.sink_positions != before.sink_positions ||
                       !saved_outbox_was_empty_ || !state_.outbox().empty();
  if (store_ && changed && !store_->save_next([&](const auto& file) { state_.save(file, saved_); })) return false;
  start_publishing();

  // However large the state and short the interval, at least half of the time is left for reading.
  const auto finished = clock::now();
  next_checkpoint_ = seriate::saturating_add(finished, std::max(interval_, finished - started));
  return true;
}

void journal::start_publishing() {
  std::swap(unpublished_, state_.outbox());
  saved_outbox_was_empty_ = unpublished_.empty();
  next_sink_ = 0;
}

bool journal::publish() {
  for (; next_sink_ < sinks_.size(); ++next_sink_) {
    if (clock::now() < next_retry_) return false;
    sink& destination = *sinks_[next_sink_];
    try {
      destination.publish(unpublished_, saved_.sink_positions[destination.name()]);
    } catch (const sink_unavailable& error) {
      retry_pause_ = std::clamp(2 * retry_pause_, first_retry_pause, longest_retry_pause);
      next_retry_ = clock::now() + retry_pause_;
      log(fmt::format("{} is unavailable: {}; trying again in {}", destination.name(), error.what(),
                      input::format_duration(retry_pause_)));
      return false;
    }
    if (std::exchange(retry_pause_, {}) != duration::zero()) log(destination.name() + " is available again");
  }
  unpublished_ = {};
  return true;
}

}  // namespace validator
