// One key's state machine in a `fold_buffer`: its open session, and the two steps that change it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/rule/rule.hpp>
#include <seriate/detail/support/heap_bytes.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/types/fold_session.hpp>

namespace seriate::detail {

template <class OnEvent, class OnSession>
struct fold_callbacks {
  OnEvent& on_event;
  OnSession& on_session;
};

/// Its calls take a record that has the `key`, these `fields` and the flags `is_open`, `has_deadline`, `had_stragglers`
/// and `ended_by`. Those are its owner's to declare, so that they share their bytes with others.
template <class Settings, class State>
class fold_machine : pinned {
  using event_type = typename Settings::event_type;
  using key_type = typename Settings::key_type;
  using time_type = typename Settings::time_type;
  using rule_type = typename Settings::rule_type;
  using allocator_type = typename Settings::allocator_type;
  using has = typename rule_type::has;

 public:
  struct fields {
    ticks first = last_tick;  // Of the open session.
    ticks last = 0;           // Of the last event that was folded, whose session may be over.
    [[no_unique_address]] only_if<has::count, amount> total{};
    uninitialized<State> state;  // While it `is_open`.
  };

  fold_machine(const allocator_type& allocator, const rule_type& rule)
      : rule_(&rule), allocator_(allocator), deadlines_(allocator) {}

  /// What the states own on the heap.
  std::size_t heap_bytes() const noexcept { return heap_bytes_; }

  /// The last time at which an event joins the open session, if it has not `ended_by` an event.
  SERIATE_INLINE ticks deadline(record_id id, const auto& key) const {
    const ticks by_rule = rule_->deadline(key.first, key.last);
    // An old timer may name a record that has gone, and another stand in for it.
    const ticks* const own = key.has_deadline ? deadlines_.find(id) : nullptr;
    return greater(key.last, own != nullptr ? lesser(by_rule, *own) : by_rule);
  }

  /// The same for a session that has just one event.
  SERIATE_INLINE ticks deadline_of_new(ticks time) const { return rule_->deadline(time, time); }

  /// Why the open session ends, if no event joins it any more.
  SERIATE_INLINE const cause* cause_of_end(record_id id, const auto& key) const {
    if (key.ended_by == finished) return &cause_of(close_reason::finished);
    if (key.ended_by != 0) return rule_->cause_at(key.ended_by - first_policy);
    const ending by_rule = rule_->ending_of(key.first, key.last);
    const bool timed_out = key.has_deadline && (by_rule.why == nullptr || deadlines_[id] <= by_rule.deadline);
    return timed_out ? &cause_of(close_reason::timed_out) : by_rule.why;
  }

  /// Why the open session has no room for this event, or null if it has.
  SERIATE_INLINE const cause* overflow([[maybe_unused]] const auto& key,
                                       [[maybe_unused]] const event_type& event) const {
    if constexpr (has::byte_limits != 0) return rule_->overflow(0, key.total + rule_->amount_of(event)).why;
    return nullptr;
  }

  /// Folds an event into the open session, or into a new one. If the callback throws, no session has been opened.
  SERIATE_INLINE void fold(record_id id, auto& key, event_type& event, ticks time, auto& to) {
    const bool opens = !key.is_open;
    const ticks first = opens ? time : key.first;
    amount total = rule_->amount_of(event);
    if constexpr (has::count) total = total + (opens ? amount{} : key.total);
    std::uint8_t ended_by = 0;
    if (rule_->ends_with(event, total)) ended_by = code_of(rule_->ending_of(first, time, &event, total).why);

    if (opens) open(key);
    const std::size_t owned = owned_by(key);
    scope_exit undo([&] { opens ? drop(key, owned) : recount(key, owned); });
    if (call(to.callbacks.on_event, id, key, first, event)) ended_by = finished;
    undo.dismiss();
    recount(key, owned);

    key.first = first;
    key.last = time;
    key.ended_by = ended_by;
    if constexpr (has::count) key.total = total;
    ++to.counts.delivered;
    --to.room;
  }

  SERIATE_INLINE void end_session(auto& key, const cause* why, const cause* forced, auto& to) {
    const std::size_t owned = owned_by(key);
    fold_session<key_type, State, time_type> leaving(key.key.value, key.state.value, from_ticks<time_type>(key.first),
                                                     from_ticks<time_type>(key.last),
                                                     {why, forced, key.had_stragglers});
    scope_exit undo([&] { recount(key, owned); });
    std::invoke(to.callbacks.on_session, leaving);
    undo.dismiss();
    drop(key, owned);
    to.count_session(why);
  }

  /// Destroys the state, if there is one.
  SERIATE_INLINE void close(auto& key) noexcept {
    if (key.is_open) drop(key, owned_by(key));
  }

  /// The two halves of moving a key from `other`, which may be this: only the first allocates.
  void reserve_like(record_id id, const fold_machine& other, record_id model_id) {
    if (const ticks* deadline = other.deadlines_.find(model_id)) deadlines_.at(id) = ticks{*deadline};
  }

  void take_from(auto& key, auto& source) {
    if (source.is_open) open(key, std::move(source.state.value));
    copy_fields(source, key);
  }

  /// Within this machine. It leaves `old` without a session.
  static void relocate(auto& old, auto& moved) noexcept {
    if (old.is_open) detail::relocate(std::addressof(old.state.value), std::addressof(moved.state.value));
    copy_fields(old, moved);
    old.is_open = old.has_deadline = false;
    old.ended_by = 0;
  }

  void cut_to(record_id limit) noexcept { deadlines_.shrink_to(limit); }

  fold_progress<time_type> progress_of(record_id id, const auto& key) const noexcept {
    fold_progress<time_type> saved{.last = from_ticks<time_type>(key.last)};
    if (!key.is_open) return saved;
    saved.first = from_ticks<time_type>(key.first);
    if constexpr (has::count) saved.events = key.total.events, saved.bytes = key.total.bytes;
    saved.deadline = own_deadline(id, key);
    saved.ended_by = key.ended_by;
    return saved;
  }

  void set_progress(record_id id, auto& key, const fold_progress<time_type>& saved, std::optional<State>&& state) {
    require(saved.ended_by <= UINT8_MAX && (!state || saved.first <= saved.last),
            "seriate: a restored session is impossible");
    if (saved.deadline) deadlines_.at(id) = detail::to_ticks(*saved.deadline);
    close(key);
    key.last = detail::to_ticks(saved.last);
    if (!state) return;
    open(key, std::move(*state));
    key.first = detail::to_ticks(saved.first);
    if constexpr (has::count) key.total = {saved.events, saved.bytes};
    key.has_deadline = saved.deadline.has_value();
    key.ended_by = static_cast<std::uint8_t>(saved.ended_by);
    reconsider(key);
  }

  /// Under another rule, the open session may be full already.
  void reconsider([[maybe_unused]] auto& key) noexcept {
    if constexpr (has::count) {
      if (const cause* why = rule_->filled_by(key.total); why != nullptr && key.is_open && key.ended_by == 0)
        key.ended_by = code_of(why);
    }
  }

 private:
  // The values of `ended_by`, as in `fold_progress`.
  static constexpr std::uint8_t finished = 1;
  static constexpr std::uint8_t first_policy = 2;

  static void copy_fields(const auto& from, auto& to) noexcept {
    to.first = from.first;
    to.last = from.last;
    to.total = from.total;
    to.is_open = from.is_open;
    to.has_deadline = from.has_deadline;
    to.ended_by = from.ended_by;
  }

  std::uint8_t code_of(const cause* why) const {
    return static_cast<std::uint8_t>(first_policy + rule_->place_of(why));
  }

  std::optional<time_type> own_deadline(record_id id, const auto& key) const noexcept {
    return key.has_deadline ? std::optional(from_ticks<time_type>(deadlines_[id])) : std::nullopt;
  }

  /// Returns whether the callback has finished the session.
  template <class OnEvent>
  SERIATE_INLINE bool call(OnEvent& on_event, [[maybe_unused]] record_id id, auto& key, [[maybe_unused]] ticks first,
                           event_type& event) {
    const key_type& name = key.key.value;
    if constexpr (std::invocable<OnEvent&, const key_type&, State&, event_type&, fold_control<time_type>&>) {
      ticks& deadline = deadlines_.at(id);
      fold_control<time_type> control(from_ticks<time_type>(first), own_deadline(id, key));
      std::invoke(on_event, name, key.state.value, event, control);
      key.has_deadline = control.deadline().has_value();
      if (key.has_deadline) deadline = detail::to_ticks(*control.deadline());
      return control.is_finished();
    } else if constexpr (std::invocable<OnEvent&, const key_type&, State&, event_type&>) {
      std::invoke(on_event, name, key.state.value, event);
    } else {
      std::invoke(on_event, name, event);
    }
    return false;
  }

  SERIATE_INLINE static std::size_t owned_by(const auto& key) noexcept {
    return detail::heap_bytes_of_one(key.state.value);
  }
  SERIATE_INLINE void recount(const auto& key, std::size_t owned_before) noexcept {
    heap_bytes_ += owned_by(key) - owned_before;
  }

  SERIATE_INLINE void open(auto& key, auto&&... from) {
    detail::construct(allocator_, std::addressof(key.state.value), std::forward<decltype(from)>(from)...);
    recount(key, 0);
    key.is_open = true;
  }

  SERIATE_INLINE void drop(auto& key, std::size_t owned) noexcept {
    heap_bytes_ -= owned;
    std::destroy_at(std::addressof(key.state.value));
    key.is_open = key.has_deadline = false;
    key.ended_by = 0;
    key.first = last_tick;
  }

  const rule_type* rule_;
  [[no_unique_address]] allocator_type allocator_;
  std::size_t heap_bytes_ = 0;
  paged_array<ticks, allocator_type> deadlines_;  // The sessions' own.
};

}  // namespace seriate::detail
