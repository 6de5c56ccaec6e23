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
  (event.ok ? knock_.ok : knock_.failed) |= set_of(event.step);
  knock_.failures += event.ok ? 0 : 1;
  // Of two access points that hear a client in the same second, the one that lets it get further counts.
  if (!event.ap.empty() && (event.ok || knock_.ap.empty())) knock_.ap = event.ap;
  return effect::joined;
}

bool judge::starts_over(const step_plan& steps) const {
  if (differ(knock_.ap, open_->ap)) return true;
  if (open_->ended) return knock_.ok != 0;
  // The first stage was all that it needed. A failure may still undo that, as a wrong password does an association.
  if (steps.are_met(open_->met)) return knock_.ok != 0 || steps.size() == 1;
  return open_->left_first_stage && (open_->answered & (knock_.ok | knock_.failed)) != 0;
}

void judge::add_knock() {
  attempt& open = open_ ? *open_ : open_.emplace(attempt{.start = previous_.time});
  open.latest = previous_.time;
  if (open.ap.empty()) open.ap = knock_.ap;
  open.answered |= knock_.ok;
  open.met = (open.met & ~knock_.failed) | knock_.ok;
  open.failing = (open.failing & ~knock_.ok) | knock_.failed;
  open.failures += knock_.failures;
  knock_ = {};
}

judge::effect judge::add(const step_plan& steps, const step_event& event) {
  // The access point that a client has left may say so only after the client has started at the next one.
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
  if (event.ok) {
    open.answered |= step;
    if ((steps.prerequisites(event.step) & ~open.met) == 0) open.met |= step;
    const bool failed_just_now = previous_.time == event.time && previous_.step == event.step;
    if (!failed_just_now) open.failing &= ~step;
    open.succeeded = steps.are_met(open.met);
  } else {
    open.met &= ~step;
    open.failing |= step;
    ++open.failures;
  }
  return effect::joined;
}

}  // namespace validator
