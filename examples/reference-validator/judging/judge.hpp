// The rules of docs/programs/validator.md, as a state machine for one client.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "judging/steps.hpp"
#include "judging/verdict.hpp"

namespace validator {

/// Everything besides the events that a verdict depends on.
struct rules {
  step_plan steps{};
  duration gap = std::chrono::minutes(3);           ///< A longer silence ends an attempt.
  duration max_attempt = std::chrono::minutes(10);  ///< So does this much time since its start.
};

/// An `ok` of the first stage both opens an attempt and meets its step. Some lines of a log show only one of the two.
enum class role : std::uint8_t {
  plain,
  started,  ///< The client has begun the step, and may never finish it.
  renewed,  ///< The step is met, but the same is logged when a connected client renews its key.
};

/// A name may go on with this byte, which no text has, and one of the access point's radios.
inline constexpr char radio_mark = '\xFF';

constexpr std::string_view without_radio(std::string_view ap) { return ap.substr(0, ap.find(radio_mark)); }

/// What a client did, or failed to do.
struct step_event {
  instant time{};
  step_index step = 0;  ///< Or `ending_step`.
  bool ok = true;
  std::string_view ap;  ///< It must stay valid until the attempt has been judged.
  validator::role role = role::plain;

  friend bool operator==(const step_event&, const step_event&) = default;
};

/// Orders a client's events of equal time: an ending first, then by step, `fail` before `ok`, and by access point.
struct tie_order {
  static auto rank(const auto& e) { return std::make_tuple(e.step != ending_step, e.step, e.ok, std::cref(e.ap)); }
  bool operator()(const auto& a, const auto& b) const { return rank(a) < rank(b); }
};

/// One attempt to connect, so far.
struct attempt {
  instant start{};
  instant latest{};
  std::string_view ap{};
  step_set answered = 0;  ///< The steps that have a plain `ok`.
  step_set met = 0;       ///< Those with an `ok` that came after the earlier stages, and no `fail` since.
  step_set failing = 0;   ///< Those with a `fail` at their own latest time.
  std::uint32_t failures = 0;
  bool left_first_stage = false;
  bool succeeded = false;  ///< For good: a step past the first stage was met, and so were all the required ones.
  bool ended = false;      ///< By an ending step, at `latest`.

  /// The last time at which an event could still join it.
  [[nodiscard]] instant deadline(const rules& by) const;
  /// The verdict, if no more events come.
  [[nodiscard]] verdict conclude(const step_plan& steps) const;
};

/// Cuts one client's events into attempts. It takes them one at a time, sorted by time and `tie_order`.
class judge {
 public:
  enum class effect { joined, repeated, unattached };

  /// Calls `on_attempt(const attempt&)` for each attempt that this event shows to be over. A success is over with the
  /// event that completes it.
  effect take(const rules& by, const step_event& event, auto&& on_attempt) {
    if (event == previous_) return effect::repeated;
    const bool opens = by.steps.opens(event.step);
    if (!opens || event.time != previous_.time) settle(by, on_attempt);
    if (open_ && event.time > open_->deadline(by)) close(on_attempt);
    follows_failure_ =
        event.time == previous_.time && event.step == previous_.step && (follows_failure_ || !previous_.ok);
    const effect result = opens ? gather(event) : add(by.steps, event);
    previous_ = event;
    if (open_ && open_->succeeded) close(on_attempt);
    return result;
  }

  /// No more events come for now. Gives the attempt that is still open, if there is one, and forgets it.
  [[nodiscard]] std::optional<attempt> finish(const rules& by, auto&& on_attempt) {
    settle(by, on_attempt);
    if (open_ && open_->ended) close(on_attempt);
    return std::exchange(open_, std::nullopt);
  }

  /// Whether no attempt is open, so that a new `judge` would do as well.
  [[nodiscard]] bool is_idle() const { return !open_ && knock_.is_empty(); }

 private:
  /// The first-stage events at the time of `previous_`. They decide together whether to open an attempt.
  struct knock {
    step_set begun = 0;     ///< By an `ok` that may open an attempt.
    step_set answered = 0;  ///< By a plain one.
    step_set met = 0;
    step_set failed = 0;
    std::uint32_t failures = 0;
    std::string_view ap{};

    [[nodiscard]] bool is_empty() const { return (begun | met | failed) == 0; }
  };

  void settle(const rules& by, auto& on_attempt) {
    if (only_renews()) knock_ = {};
    if (knock_.is_empty()) return;
    if (open_ && starts_over(by.steps)) close(on_attempt);
    add_knock();
  }

  void close(auto& on_attempt) {
    on_attempt(*open_);
    open_.reset();
  }

  effect gather(const step_event& event);
  [[nodiscard]] bool only_renews() const {
    return knock_.met != 0 && (knock_.begun | knock_.failed) == 0 &&
           (!open_ || has_moved() || (knock_.met & ~open_->met) == 0);
  }
  [[nodiscard]] bool has_moved() const;
  [[nodiscard]] bool starts_over(const step_plan& steps) const;
  void add_knock();
  effect add(const step_plan& steps, const step_event& event);

  std::optional<attempt> open_;
  knock knock_;
  step_event previous_{.time = instant::min(), .ap = {}};
  bool follows_failure_ = false;  // The event at hand has a `fail` of its own step and time before it.
};

/// A buffer that cuts sessions at `max_attempt` may cut through an attempt that began later than the session did. This
/// gives the number of last events that belong to such an attempt, for the session's `keep_last`.
[[nodiscard]] std::size_t undecided(const rules& by, const auto& events) {
  judge trial;
  const auto ignore = [](const attempt&) {};
  for (const auto& event : events) trial.take(by, event, ignore);
  const std::optional<attempt> open = trial.finish(by, ignore);
  std::size_t first = 0;
  while (open && (events[first].time < open->start || events[first].step == ending_step)) ++first;
  return first == 0 ? 0 : events.size() - first;
}

}  // namespace validator
