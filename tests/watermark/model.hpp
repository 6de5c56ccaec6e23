// The watermark's rules with nothing clever: every question is a scan, and no sum can overflow.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <seriate/watermark.hpp>

/// Times are 32-bit, and one unit of them lasts one unit of processing time.
class watermark_model {
 public:
  using status = seriate::source_status;
  static constexpr std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
  static constexpr std::int64_t highest = std::numeric_limits<std::int32_t>::max();

  watermark_model(std::int64_t delay, std::int64_t max_jump, std::int64_t idle_after)
      : delay_(delay), max_jump_(max_jump), idle_after_(idle_after) {}

  std::int64_t value() const { return std::max(lowest, reached_ - delay_); }
  std::size_t size() const { return sources_.size(); }
  status status_of(std::size_t id) const { return sources_[id].state; }

  std::size_t add_source() {
    std::size_t id = 0;
    while (id < size() && status_of(id) != status::finished) ++id;
    if (id == size()) sources_.emplace_back();
    sources_[id] = {};
    return id;
  }

  bool observe(std::size_t id, std::int64_t time) {
    source& from = sources_[id];
    from.newest = std::max(from.newest, reached_);
    if (time <= from.newest + max_jump_) {
      if (time >= from.newest - std::max(max_jump_, delay_)) from.run.clear();
      believe(from, time);
    } else {
      from.run.push_back(time);
      if (from.run.size() == 16) confirm(from, std::ranges::min(from.run));
    }
    set_status(id, status::reading);
    return time <= from.newest;
  }

  void set_status(std::size_t id, status state) {
    if (state == status::caught_up && status_of(id) != status::reading) return;
    sources_[id].state = state;
    sources_[id].quiet.reset();
    update();
  }

  /// Time passes a unit at a time.
  void pass(std::int64_t elapsed) {
    for (std::int64_t step = 0; step < elapsed; ++step) {
      if (newest_ && any(status::idle) && !holding()) reached_ = std::min(highest, reached_ + 1);
      for (source& each : sources_) {
        if (each.quiet) ++*each.quiet;
      }
      expire();
    }
    for (source& each : sources_) {
      if (each.state == status::caught_up && !each.quiet) each.quiet = 0;
    }
    expire();
  }

 private:
  struct source {
    status state = status::reading;
    std::int64_t newest = lowest;
    std::vector<std::int64_t> run;
    std::optional<std::int64_t> quiet;
  };

  bool any(status state) const { return std::ranges::count(sources_, state, &source::state) != 0; }
  bool holding() const { return any(status::reading) || any(status::caught_up); }

  void believe(source& from, std::int64_t time) {
    from.newest = std::max(from.newest, time);
    newest_ = std::max(newest_.value_or(lowest), from.newest);
  }

  void confirm(source& from, std::int64_t time) {
    believe(from, time);
    std::vector<std::int64_t> sorted = from.run;
    std::ranges::sort(sorted);
    for (const std::int64_t next : sorted) {
      if (next <= from.newest + max_jump_) believe(from, next);
    }
    while (std::ranges::any_of(from.run, [&](std::int64_t next) { return next <= from.newest; })) {
      from.run.erase(from.run.begin());
    }
  }

  void expire() {
    for (std::size_t id = 0; id < size(); ++id) {
      source& each = sources_[id];
      if (!each.quiet || *each.quiet < idle_after_) continue;
      if (!each.run.empty()) confirm(each, each.run.back());
      set_status(id, status::idle);
    }
  }

  void update() {
    std::int64_t slowest = holding() ? highest : newest_.value_or(lowest);
    for (const source& each : sources_) {
      if (each.state == status::reading || each.state == status::caught_up) slowest = std::min(slowest, each.newest);
    }
    reached_ = std::max(reached_, slowest);
  }

  std::int64_t delay_;
  std::int64_t max_jump_;
  std::int64_t idle_after_;
  std::int64_t reached_ = lowest;
  std::optional<std::int64_t> newest_;
  std::vector<source> sources_;
};
