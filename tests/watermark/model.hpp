// The rules of a watermark that trusts clocks, with nothing clever: every question is a scan, and no sum can overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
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
    if (id == size()) sources_.emplace_back();
    sources_[id] = {};
    fell_behind(id);
    return id;
  }

  void observe(std::size_t id, std::int64_t time) {
    sources_[id].newest = std::max(sources_[id].newest, time);
    newest_ = std::max(newest_.value_or(time), time);
    has_news_ = true;
    set_status(id, status::reading);
  }

  void fell_behind(std::size_t id) {
    was_live_ = false;
    lived_ = 0;
    set_status(id, status::reading);
  }

  void set_status(std::size_t id, status state) {
    if (state == status::caught_up && status_of(id) != status::reading) return;
    sources_[id].state = state;
    sources_[id].quiet.reset();
    update();
  }

  void pass(std::int64_t elapsed) {
    if (!std::exchange(has_ticked_, true)) elapsed = 0;
    if (std::exchange(was_live_, all_caught_up()) && all_caught_up()) {
      lived_ += elapsed;
      for (arrival& each : arrivals_) each.age += elapsed;
    }
    if (std::exchange(has_news_, false)) arrivals_.push_back({.newest = *newest_, .age = 0});
    for (source& each : sources_) {
      if (each.state != status::caught_up) continue;
      each.quiet = each.quiet ? *each.quiet + elapsed : 0;
      if (*each.quiet >= idle_after_) each.state = status::idle;
    }
    update();
  }

 private:
  struct source {
    status state = status::reading;
    std::int64_t newest = lowest;
    std::optional<std::int64_t> quiet;
  };

  /// The newest time at a tick that followed events, and the live time since.
  struct arrival {
    std::int64_t newest;
    std::int64_t age;
  };

  bool any(status state) const { return std::ranges::count(sources_, state, &source::state) != 0; }
  bool all_caught_up() const { return !any(status::reading) && (any(status::caught_up) || any(status::idle)); }

  void update() {
    if (!newest_) return;
    std::int64_t slowest = *newest_;
    for (const source& each : sources_) {
      if (each.state == status::reading || each.state == status::caught_up) slowest = std::min(slowest, each.newest);
    }
    value_ = std::max(value_, slowest - delay_);
    if (!was_live_ || !all_caught_up() || has_news_ || lived_ < idle_after_) return;
    for (const arrival& each : arrivals_)
      value_ = std::max(value_, std::min({each.newest + each.age - idle_after_ - delay_, each.newest + 1, highest}));
  }

  std::int64_t delay_;
  std::int64_t idle_after_;
  std::int64_t value_ = lowest;
  std::optional<std::int64_t> newest_;
  std::vector<arrival> arrivals_;
  bool has_news_ = false;  // since the last tick
  std::int64_t lived_ = 0;
  bool was_live_ = false;
  bool has_ticked_ = false;
  std::vector<source> sources_;
};
