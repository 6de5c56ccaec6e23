// What the keyed table needs of the part that says what a key holds: a session's events, or a state machine.
#pragma once

#include <concepts>
#include <cstddef>

#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/observer.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/timers/deadlines.hpp>
#include <seriate/types/stats.hpp>

namespace seriate::detail {

/// `held` is a base of each key's record, and has a flag `had_stragglers`. The calls that are templates are:
///
///     open(id, held, time, event)             Gives a new key its first event. If it throws, the key holds nothing.
///     append(id, held, time, event, rearm)    First calls `rearm(due_at)` if that makes the key due sooner.
///     deliver(id, record, now, forced, to)    Delivers what is due at `now`, or all if a cause is `forced`.
///     with_append_stages(run)                 Calls `run` with the stages that prefetch for an `append`, given `held`.
///     tidy(table, effort)                     Gives memory back.
template <class Contents>
concept key_contents = requires(Contents& contents, typename Contents::held& held, record_id id, ticks time) {
  { Contents::has_timers } -> std::convertible_to<bool>;
  { contents.size() } -> std::same_as<std::size_t>;
  { contents.bytes() } -> std::same_as<std::size_t>;
  { contents.size(held) } -> std::same_as<std::size_t>;
  { contents.due(id, held) } -> std::same_as<due_at>;  // It may be asked of a free record.
  { contents.precedes_delivered(held, time) } -> std::same_as<bool>;
  { contents.is_too_old(&held, time, time) } -> std::same_as<bool>;
  { contents.is_spent(held) } -> std::same_as<bool>;
  { contents.wants_to_tidy() } -> std::same_as<bool>;
  contents.close(id, held);
  contents.move(id, held, id, held);
  contents.reconsider(held);
};

/// Where a delivering call sends what is due, and how much it may still do.
template <class Callbacks>
struct outlet {
  Callbacks& callbacks;
  stats& counts;
  std::size_t room;
  std::size_t effort;

  SERIATE_INLINE void count_session(const cause* why) noexcept {
    ++counts.sessions;
    ++counts.by_reason[static_cast<std::size_t>(why->reason)];
    --room;
  }
};

}  // namespace seriate::detail
