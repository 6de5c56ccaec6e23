// The rules of a watermark that trusts clocks, with nothing clever: every question is a scan, and no sum can overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <seriate/watermark.hpp>

/// Times are 32-bit, and one unit of them lasts one unit of processing time.
class watermark_model {
 public:
  using status = seriate::source_status;
  static constexpr std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
  static constexpr std::int64_t highest = std::numeric_limits<std::int32_t>::max();

  watermark_model(std::int64_t delay, std::int64_t idle_after) : delay_(delay), idle_after_(idle_after) {}

  std::int64_t value() const { return value_; }
  std::size_t size() const { return sources_.size(); }
  status status_of(std::size_t id) const { return sources_[id].state; }

  std::size_t add_source() {
    std::size_t id = 0;
    while (id < size() && status_of(id) != status::finished) ++id;
    if (id == size()) sources_.push_back({.read_until = now_});
    sources_[id] = {.read_until = sources_[id].read_until};
    return id;
  }

  void observe(std::size_t id, std::int64_t time) {
    sources_[id].state = status::reading;
    news_ = std::max(news_, time);
    if (time > sources_[id].line) raise(id, time);
  }

  void reached(std::size_t id, std::int64_t time) { raise(id, time == lowest ? time : time + delay_); }

  void caught_up(std::size_t id) {
    if (status_of(id) != status::reading) return;
    sources_[id].state = status::caught_up;
    sources_[id].idle_at.reset();
  }

  void fell_behind(std::size_t id) {
    sources_[id].state = status::reading;
    was_live_ = false;
  }

  void finish(std::size_t id) {
    sources_[id].state = status::finished;
    follow_slowest();
  }

  void pass(std::int64_t elapsed) {
    if (std::exchange(has_ticked_, true)) now_ += elapsed;
    if (news_ != lowest) arrivals_.push_back({.time = std::exchange(news_, lowest), .at = now_});
    find_idle_sources();
    if (!any(status::reading) && !any(status::caught_up) && !any(status::idle)) return;

    std::int64_t all_read_until = now_;
    for (const source& each : sources_) all_read_until = std::min(all_read_until, each.read_until);
    live_ = std::max(live_, all_read_until);
    was_live_ = was_live_ || !any(status::reading);
    for (const arrival& each : arrivals_) {
      if (was_live_ && each.at + delay_ + idle_after_ <= live_)
        value_ = std::max(value_, std::min(each.time + 1, highest));
    }
  }

 private:
  struct source {
    status state = status::reading;
    std::int64_t line = lowest;
    std::int64_t read_until = 0;  // The last tick at which it had nothing to read.
    std::optional<std::int64_t> idle_at{};
  };

  /// The latest time of the events before a tick, and that tick.
  struct arrival {
    std::int64_t time;
    std::int64_t at;
  };

  bool any(status state) const { return std::ranges::count(sources_, state, &source::state) != 0; }

  void raise(std::size_t id, std::int64_t line) {
    sources_[id].line = std::max(sources_[id].line, line);
    follow_slowest();
  }

  void follow_slowest() {
    std::optional<std::int64_t> slowest;
    for (const source& each : sources_) {
      if (each.state == status::reading || each.state == status::caught_up)
        slowest = std::min(slowest.value_or(each.line), each.line);
    }
    if (slowest) value_ = std::max(value_, *slowest - delay_);
  }

  /// They become idle one by one, in the order in which they fell silent.
  void find_idle_sources() {
    std::set<std::pair<std::int64_t, std::size_t>> silent;
    for (std::size_t id = 0; id < size(); ++id) {
      source& each = sources_[id];
      if (each.state != status::reading) each.read_until = now_;
      if (each.state != status::caught_up) continue;
      const std::int64_t idle_at = each.idle_at.value_or(now_ + idle_after_);
      each.idle_at = idle_at;
      if (idle_at <= now_) silent.emplace(idle_at, id);
    }
    for (const auto& [since, id] : silent) {
      sources_[id].state = status::idle;
      follow_slowest();
    }
  }

  std::int64_t delay_;
  std::int64_t idle_after_;
  std::int64_t value_ = lowest;
  std::vector<arrival> arrivals_;
  std::int64_t news_ = lowest;  // The latest time since the last tick.
  std::int64_t now_ = 0;
  std::int64_t live_ = 0;  // Processing time up to which every source has been read.
  bool was_live_ = false;
  bool has_ticked_ = false;
  std::vector<source> sources_;
};
