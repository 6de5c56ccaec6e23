#pragma once

#include <bit>
#include <cstdint>

#include "judging/record.hpp"
#include "judging/steps.hpp"
#include "judging/verdict.hpp"

namespace validator {

/// One attempt to connect, as its events come.
class attempt {
 public:
  attempt(const step_plan& steps, instant start) : steps_(&steps), start_(start), latest_(start) {}

  /// Whether first-stage events of these steps start over, and are no retry: the client had got past them.
  [[nodiscard]] bool is_restarted_by(step_set steps) const { return left_first_stage_ && (answered_ & steps) != 0; }

  void add(const record& event) {
    const step_set step = set_of(event.step);
    if (event.time != latest_) failed_just_now_ = 0;
    latest_ = event.time;
    left_first_stage_ |= (steps_->first_stage() & step) == 0;
    if (event.ok) {
      answered_ |= step;
      if (has_met(steps_->prerequisites(event.step))) met_ |= step;
      failing_ &= ~step | failed_just_now_;
    } else {
      met_ &= ~step;
      failing_ |= step;
      failed_just_now_ |= step;
      ++failures_;
    }
  }

  [[nodiscard]] bool succeeded() const { return has_met(steps_->required()); }
  [[nodiscard]] step_set met() const { return met_; }

  /// The verdict, if no more events come.
  [[nodiscard]] verdict conclude() const {
    verdict judged{.start = start_, .length = latest_ - start_, .failures = failures_};
    if (succeeded()) return judged;
    if (failing_ != 0) {
      judged.step = first_of(failing_);
      judged.result = outcome::failed;
    } else {
      judged.step = first_of(steps_->required() & ~met_);
      judged.result = (answered_ & set_of(judged.step)) != 0 ? outcome::out_of_order : outcome::incomplete;
    }
    return judged;
  }

 private:
  static step_index first_of(step_set steps) { return static_cast<step_index>(std::countr_zero(steps)); }
  [[nodiscard]] bool has_met(step_set steps) const { return (met_ & steps) == steps; }

  const step_plan* steps_;
  instant start_;
  instant latest_;
  step_set answered_ = 0;         // It has an `ok`.
  step_set met_ = 0;              // It has an `ok` that came after the earlier stages, and no `fail` since.
  step_set failing_ = 0;          // It has a `fail` at its own latest time.
  step_set failed_just_now_ = 0;  // It has a `fail` at `latest_`.
  std::uint32_t failures_ = 0;
  bool left_first_stage_ = false;
};

}  // namespace validator
