// What a key of a `fold_buffer` holds: the state of its open session, and the events that wait for the watermark.
//
// A key has one next step, and one timer for it: to fold its oldest waiting event if that joins the open session or
// there is none, and else to end the session. So its calls are in time order, however far the watermark jumps.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>

#include <seriate/detail/fold/waiting_events.hpp>
#include <seriate/detail/keys/key_contents.hpp>
#include <seriate/detail/memory/column.hpp>
#include <seriate/fold_session.hpp>

namespace seriate::detail {

template <class OnEvent, class OnSession>
struct fold_callbacks {
  OnEvent& on_event;
  OnSession& on_session;
};

template <class Settings, class State>
class fold_contents : pinned {
  using event_type = typename Settings::event_type;
  using time_type = typename Settings::time_type;
  using rule_type = typename Settings::rule_type;
  using allocator_type = typename Settings::allocator_type;
  using has = typename rule_type::has;
  using waiting_type = waiting_events<event_type, typename Settings::order_type, allocator_type>;

  static constexpr std::uint8_t finished = 1;
  static constexpr std::uint8_t first_policy = 2;

 public:
  static constexpr bool has_timers = true;

  struct held {
    held() = default;

    ticks first = 0;
    ticks last = 0;  // Of the last event that was folded, whose session may be over.
    [[no_unique_address]] only_if<has::count, amount> total{};
    uninitialized<State> state;     // While it `is_open`.
    record_id waiting = no_record;  // Its run of events.
    bool is_open : 1 = false;
    bool has_deadline : 1 = false;
    bool had_stragglers : 1 = false;
    std::uint8_t ended_by = 0;  // As in `fold_progress`.
  };

  fold_contents(const allocator_type& allocator, const typename Settings::order_type& order, const rule_type& rule)
      : rule_(&rule), allocator_(allocator), waiting_(allocator, order), deadlines_(allocator) {}

  std::size_t size() const noexcept { return waiting_.size(); }
  std::size_t bytes() const noexcept { return waiting_.bytes() + state_bytes_; }
  std::size_t size(const held& key) const noexcept {
    return key.waiting == no_record ? 0 : waiting_.store().size(waiting_[key.waiting]);
  }
  auto events_of(const held& key) const noexcept {
    using range = decltype(waiting_.store().template all_events<const event_type>(waiting_[0]));
    return key.waiting == no_record ? range()
                                    : waiting_.store().template all_events<const event_type>(waiting_[key.waiting]);
  }
  static const State* state_of(const held& key) noexcept {
    return key.is_open ? std::addressof(key.state.value) : nullptr;
  }
  void show(record_id id, const held& key, auto&& visit) const { visit(progress_of(id, key), state_of(key)); }
  SERIATE_INLINE static bool is_spent(const held& key) noexcept { return !key.is_open && key.waiting == no_record; }

  SERIATE_INLINE static due_at due(ticks event) noexcept { return {event, event, event}; }
  SERIATE_INLINE due_at due(record_id id, const held& key) const { return next_step(id, key).due; }

  SERIATE_INLINE static bool precedes_delivered(const held& key, ticks time) noexcept { return time < key.last; }
  static bool is_too_old(const held* /*key*/, ticks /*time*/, ticks /*watermark*/) noexcept { return false; }

  SERIATE_INLINE static ticks start_with(ticks time, const event_type& /*event*/) noexcept { return time; }

  template <class Source>
  SERIATE_INLINE void open(const auto& /*records*/, record_id id, held& key, ticks time, Source&& event,
                           std::size_t expected) {
    key.waiting = waiting_.open(id, time, std::forward<Source>(event), expected);
    key.last = 0;
  }

  template <class Source>
  SERIATE_INLINE void append(record_id id, held& key, ticks time, Source&& event, auto&& rearm) {
    if (key.waiting == no_record) [[unlikely]] {
      if (time < due(id, key).deadline) rearm(due(time));
      key.waiting = waiting_.open(id, time, std::forward<Source>(event), 0);
      return;
    }
    auto& run = waiting_[key.waiting];
    const ticks next = run.next;
    if (time < next && time < due(id, key).deadline) [[unlikely]] {
      rearm(due(time));
    }
    waiting_.store().append(run, std::forward<Source>(event));
    run.next = lesser(next, time);
  }

  SERIATE_INLINE void close(record_id /*id*/, held& key) noexcept {
    if (key.is_open) drop_state(key, detail::heap_bytes_of_one(key.state.value));
    if (key.waiting != no_record) waiting_.close(std::exchange(key.waiting, no_record));
  }

  void reserve_to_move(record_id from, record_id to) {
    if (deadlines_.find(from) != nullptr) deadlines_.reserve(to);
  }

  void move(record_id from, held& old, record_id id, held& moved) noexcept {
    copy_marks(old, moved);
    if (old.is_open) detail::relocate(std::addressof(old.state.value), std::addressof(moved.state.value));
    if (old.has_deadline) deadlines_[id] = deadlines_[from];
    moved.is_open = old.is_open;
    moved.had_stragglers = old.had_stragglers;
    moved.waiting = std::exchange(old.waiting, no_record);
    if (moved.waiting != no_record) waiting_[moved.waiting].owner = id;
    old.is_open = old.has_deadline = false;
  }

  void open_like(record_id id, held& key, const fold_contents& other, record_id model_id, const held& model) {
    if (model.has_deadline) deadlines_.reserve(id) = other.deadlines_[model_id];
    if (model.waiting != no_record) key.waiting = waiting_.open_like(id, other.waiting_, model.waiting);
    copy_marks(model, key);
  }

  void take_from(held& key, fold_contents& other, held& source) {
    if (source.is_open) open_state(key, std::move(source.state.value));
    if (source.waiting != no_record)
      waiting_.store().take_from(waiting_[key.waiting], other.waiting_.store(), other.waiting_[source.waiting]);
  }

  fold_progress<time_type> progress_of(record_id id, const held& key) const noexcept {
    fold_progress<time_type> saved{.last = from_ticks<time_type>(key.last)};
    if (!key.is_open) return saved;
    saved.first = from_ticks<time_type>(key.first);
    if constexpr (has::count) saved.events = key.total.events, saved.bytes = key.total.bytes;
    saved.deadline = own_deadline(id, key);
    saved.ended_by = key.ended_by;
    return saved;
  }

  static bool has_session(const fold_progress<time_type>& /*saved*/, const std::optional<State>& state) noexcept {
    return state.has_value();
  }

  /// Replaces all but the key's waiting events. Its timer is then the caller's to renew.
  void set_progress(record_id id, held& key, const fold_progress<time_type>& saved, std::optional<State>&& state) {
    require(saved.ended_by <= UINT8_MAX && (!state || saved.first <= saved.last),
            "seriate: a restored session is impossible");
    if (saved.deadline) deadlines_.reserve(id) = detail::to_ticks(*saved.deadline);
    if (key.is_open) drop_state(key, detail::heap_bytes_of_one(key.state.value));
    key.last = detail::to_ticks(saved.last);
    if (!state) return;
    open_state(key, std::move(*state));
    key.first = detail::to_ticks(saved.first);
    if constexpr (has::count) key.total = {saved.events, saved.bytes};
    key.has_deadline = saved.deadline.has_value();
    key.ended_by = static_cast<std::uint8_t>(saved.ended_by);
    reconsider(key);
  }

  /// Under another rule, the open session may be full already.
  void reconsider([[maybe_unused]] held& key) noexcept {
    if constexpr (has::count) {
      if (const cause* why = rule_->filled_by(key.total); why != nullptr && key.is_open && key.ended_by == 0)
        key.ended_by = static_cast<std::uint8_t>(first_policy + rule_->place_of(why));
    }
  }

  bool wants_to_tidy() const noexcept { return waiting_.store().wants_to_tidy(); }
  bool review(std::size_t keys) const noexcept { return waiting_.review(keys); }
  void tidy(const auto& records, std::size_t& effort, bool /*may_sort*/) {
    deadlines_.cut_to(records.limit());
    waiting_.tidy(records.size(), effort, [&](record_id owner, record_id run) { records[owner].waiting = run; });
  }

  SERIATE_INLINE void prefetch_events(const held& key) const noexcept {
    if (key.waiting == no_record) return;
    const auto& run = waiting_[key.waiting];
    run.sorted == run.end ? detail::prefetch_bytes<2 * lesser<std::size_t>(sizeof(event_type), 256)>(
                                run.block, run.begin * sizeof(event_type))
                          : run.prefetch_events();
  }

  SERIATE_INLINE void prefetch_for_appends(const auto& hints) const noexcept {
    if (size() == 0) return;
    // A key without a run stands in with the first, which spares a branch.
    const auto run_of = [&](const auto& hint) -> auto& {
      return waiting_[hint.record->waiting + (hint.record->waiting == no_record)];
    };
    for (const auto& hint : hints) detail::prefetch(&run_of(hint));
    for (const auto& hint : hints) run_of(hint).prefetch_end();
  }

  /// Takes a key's steps until it is spent, or the next is neither due nor `forced`.
  SERIATE_INLINE fate deliver(record_id id, auto& key, const auto& now, const cause* forced, auto& to) {
    do {
      const step next = next_step(id, key);
      const bool is_due = now.has_passed(next.due);
      if (!is_due && forced == nullptr) return fate::later;
      if (to.room == 0) return fate::still_due;
      const cause* const early = is_due ? nullptr : forced;
      if (next.folds) {
        fold_next(id, key, early, to);
      } else {
        const bool is_cut = key.ended_by != 0 || key.waiting != no_record;
        end_session(key, is_due || is_cut ? cause_of_end(id, key) : forced, early, to);
      }
    } while (!is_spent(key));
    return fate::freed;
  }

 private:
  struct step {
    due_at due;
    bool folds;
  };

  SERIATE_INLINE step next_step(record_id id, const held& key) const {
    ticks deadline = last_tick;
    if (key.is_open) {
      if (key.ended_by != 0) return {due(key.last), false};
      deadline = greater(key.last, rule_->deadline(key.first, key.last));
      if (key.has_deadline) deadline = lesser(deadline, greater(key.last, own_ticks(id)));
    }
    if (key.waiting != no_record && waiting_[key.waiting].next <= deadline)
      return {due(waiting_[key.waiting].next), true};
    return {{deadline, key.last, key.last}, false};
  }

  /// An old timer may name a record that has gone, and another stand in for it.
  ticks own_ticks(record_id id) const noexcept { return deadlines_.find(id) != nullptr ? deadlines_[id] : 0; }

  std::optional<time_type> own_deadline(record_id id, const held& key) const noexcept {
    return key.has_deadline ? std::optional(from_ticks<time_type>(deadlines_[id])) : std::nullopt;
  }

  SERIATE_INLINE const cause* cause_of_end(record_id id, const held& key) const {
    if (key.ended_by == finished) return &cause_of(close_reason::finished);
    if (key.ended_by != 0) return rule_->cause_at(key.ended_by - first_policy);
    const ending by_rule = rule_->ending_of(key.first, key.last);
    const bool timed_out = key.has_deadline && (by_rule.why == nullptr || deadlines_[id] <= by_rule.deadline);
    return timed_out ? &cause_of(close_reason::timed_out) : by_rule.why;
  }

  /// Folds the oldest waiting event, or first ends the session if that has no room for it.
  SERIATE_INLINE void fold_next(record_id id, auto& key, const cause* forced, auto& to) {
    auto& run = waiting_[key.waiting];
    event_type& event = waiting_.front(run);
    const ticks time = run.next;
    const bool opens = !key.is_open;
    const ticks first = opens ? time : key.first;
    amount total = rule_->amount_of(event);
    if constexpr (has::count) {
      if (!opens) total = total + key.total;
      if (const ending full = rule_->overflow(time, total); !opens && full.why != nullptr)
        return end_session(key, full.why, forced, to);
    }
    std::uint8_t ended_by = 0;
    if (rule_->ends_with(event, total)) [[unlikely]] {
      ended_by =
          static_cast<std::uint8_t>(first_policy + rule_->place_of(rule_->ending_of(first, time, &event, total).why));
    }

    const std::size_t heap_bytes = detail::heap_bytes_of_one(event);
    if (opens) open_state(key);
    std::size_t state_bytes = detail::heap_bytes_of_one(key.state.value);
    const auto recount_state = [&] { state_bytes_ += detail::heap_bytes_of_one(key.state.value) - state_bytes; };
    scope_exit undo([&] {
      waiting_.store().recount(heap_bytes, detail::heap_bytes_of_one(event));
      opens ? drop_state(key, state_bytes) : recount_state();
    });
    if (call(to.callbacks.on_event, id, key, first, event)) ended_by = finished;
    undo.dismiss();
    recount_state();

    key.first = first;
    key.last = time;
    key.ended_by = ended_by;
    if constexpr (has::count) key.total = total;
    if (!waiting_.pop_front(run, heap_bytes)) waiting_.close(std::exchange(key.waiting, no_record));
    ++to.counts.delivered;
    --to.room;
  }

  /// Returns whether the callback has finished the session.
  template <class OnEvent>
  SERIATE_INLINE bool call(OnEvent& on_event, [[maybe_unused]] record_id id, auto& key, [[maybe_unused]] ticks first,
                           event_type& event) {
    using key_type = typename Settings::key_type;
    const key_type& name = key.key.value;
    if constexpr (std::invocable<OnEvent&, const key_type&, State&, event_type&, fold_control<time_type>&>) {
      ticks& deadline = deadlines_.reserve(id);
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

  SERIATE_INLINE void end_session(auto& key, const cause* why, const cause* forced, auto& to) {
    const std::size_t state_bytes = detail::heap_bytes_of_one(key.state.value);
    fold_session<typename Settings::key_type, State, time_type> leaving(
        key.key.value, key.state.value, from_ticks<time_type>(key.first), from_ticks<time_type>(key.last),
        {why, forced, key.had_stragglers});
    scope_exit recount([&] { state_bytes_ += detail::heap_bytes_of_one(key.state.value) - state_bytes; });
    std::invoke(to.callbacks.on_session, leaving);
    recount.dismiss();
    drop_state(key, state_bytes);
    to.count_session(why);
  }

  SERIATE_INLINE void open_state(held& key, auto&&... from) {
    detail::construct(allocator_, std::addressof(key.state.value), std::forward<decltype(from)>(from)...);
    state_bytes_ += detail::heap_bytes_of_one(key.state.value);
    key.is_open = true;
  }

  SERIATE_INLINE void drop_state(held& key, std::size_t heap_bytes) noexcept {
    state_bytes_ -= heap_bytes;
    std::destroy_at(std::addressof(key.state.value));
    key.is_open = key.has_deadline = false;
    key.ended_by = 0;
  }

  static void copy_marks(const held& from, held& to) noexcept {
    to.first = from.first;
    to.last = from.last;
    to.total = from.total;
    to.has_deadline = from.has_deadline;
    to.ended_by = from.ended_by;
  }

  const rule_type* rule_;
  [[no_unique_address]] allocator_type allocator_;
  std::size_t state_bytes_ = 0;  // What the states own on the heap.
  waiting_type waiting_;
  column<ticks, allocator_type> deadlines_;  // The sessions' own.
};

/// Names `fold_contents` to a `keyed_core`.
template <class State>
struct holding_states {
  template <class Settings, bool PerKeyClocks>
  using contents = fold_contents<Settings, State>;
};

}  // namespace seriate::detail
