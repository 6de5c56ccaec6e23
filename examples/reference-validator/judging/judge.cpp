#include "judging/judge.hpp"

#include <algorithm>
#include <bit>

#include <seriate/types/time.hpp>

namespace validator {
namespace {

bool differ(std::string_view ap, std::string_view other) { return !ap.empty() && !other.empty() && ap != other; }

}  // namespace

instant attempt::deadline(const rules& by) const {
  if (ended) return latest;
  return std::min(seriate::saturating_add(latest, by.gap), seriate::saturating_add(start, by.max_attempt));
}

verdict attempt::conclude(const step_plan& steps) const {
  verdict judged{.start = start, .length = latest - start, .failures = failures};
  if (succeeded || (steps.are_met(met) && failing == 0)) return judged;
  judged.step = static_cast<step_index>(std::countr_zero(failing != 0 ? failing : steps.required() & ~met));
  judged.result = (answered & set_of(judged.step)) != 0 ? outcome::out_of_order : outcome::incomplete;
  if (failing != 0) judged.result = outcome::failed;
  return judged;
}

judge::effect judge::gather(const step_event& event) {
  const bool meets = event.ok && event.role != role::started;
  if (meets) knock_.met |= set_of(event.step);
  if (meets && event.role == role::plain) knock_.answered |= set_of(event.step);
  if (event.role != role::renewed) (event.ok ? knock_.begun : knock_.failed) |= set_of(event.step);
  knock_.failures += event.ok ? 0 : 1;
  // Of two access points that hear a client in the same second, the one that lets it get further counts.
  if (!event.ap.empty() && (meets || knock_.ap.empty())) knock_.ap = event.ap;
  return effect::joined;
}

bool judge::has_moved() const {
  return differ(knock_.ap, open_->ap) && without_radio(knock_.ap) != without_radio(open_->ap);
}

bool judge::starts_over(const step_plan& steps) const {
  if (has_moved()) return true;
  if (open_->ended) return knock_.begun != 0;
  // The first stage was all that it needed. A failure may still undo that, as a wrong password does an association. And
  // a step that has only been renewed may yet be logged plainly.
  if (steps.are_met(open_->met)) return (knock_.begun & ~(open_->met & ~open_->answered)) != 0 || steps.size() == 1;
  return open_->left_first_stage && (open_->answered & (knock_.begun | knock_.failed)) != 0;
}

void judge::add_knock() {
  attempt& open = open_ ? *open_ : open_.emplace(attempt{.start = previous_.time});
  open.latest = previous_.time;
  if (!knock_.ap.empty()) open.ap = knock_.ap;  // It may be another radio.
  open.answered |= knock_.answered;
  open.met = (open.met & ~knock_.failed) | knock_.met;
  open.failing = (open.failing & ~knock_.met) | knock_.failed;
  open.failures += knock_.failures;
  knock_ = {};
}

judge::effect judge::add(const step_plan& steps, const step_event& event) {
  // The access point or radio that a client has left may say so only after the client has started at the next one.
  if (!open_ || (event.step == ending_step && differ(event.ap, open_->ap))) return effect::unattached;
  attempt& open = *open_;
  open.latest = event.time;
  if (open.ap.empty()) open.ap = event.ap;
  if (event.step == ending_step) {
    open.ended = true;
    return effect::joined;
  }
  const step_set step = set_of(event.step);
  open.left_first_stage = true;
  if (event.role == role::started) return effect::joined;
  if (event.ok) {
    open.answered |= step;
    if ((steps.prerequisites(event.step) & ~open.met) == 0) open.met |= step;
    if (!follows_failure_) open.failing &= ~step;
    open.succeeded = steps.are_met(open.met);
  } else {
    open.met &= ~step;
    open.failing |= step;
    ++open.failures;
  }
  return effect::joined;
}

}  // namespace validator
