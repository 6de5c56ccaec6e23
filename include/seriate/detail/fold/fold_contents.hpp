// What a key of a `fold_buffer` holds: its state machine, and the events that wait for the watermark.
//
// A key has one next step: to fold its oldest waiting event if that joins the open session or there is none, and else
// to end the session. So its calls are in time order, however far the watermark jumps. Its one timer is for that step.
//
// Coming back to a key for each event costs more than all else. So a stream that is in no hurry cuts time into
// *slices*, and an event is then due with the last time of its slice, or with its session if that ends sooner.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <seriate/detail/fold/fold_machine.hpp>
#include <seriate/detail/fold/waiting_runs.hpp>
#include <seriate/detail/keys/key_table.hpp>

namespace seriate::detail {

template <class Settings, class State>
class fold_contents : pinned {
  using event_type = typename Settings::event_type;
  using time_type = typename Settings::time_type;
  using allocator_type = typename Settings::allocator_type;
  using order_type = typename Settings::order_type;
  using machine_type = fold_machine<Settings, State>;
  using runs_type = waiting_runs<event_type, order_type, allocator_type>;

 public:
  static constexpr bool has_timers = true;

  struct held : machine_type::fields {
    record_id waiting = no_record;  // The run of its waiting events, if it has any.
    bool is_open : 1 = false;
    bool has_deadline : 1 = false;
    bool had_stragglers : 1 = false;
    std::uint8_t ended_by = 0;
  };

  fold_contents(const allocator_type& allocator, const order_type& order, const typename Settings::rule_type& rule)
      : machine_(allocator, rule), runs_(allocator, order) {}

  std::size_t size() const noexcept { return runs_.store().size(); }
  std::size_t bytes() const noexcept { return runs_.bytes() + machine_.heap_bytes(); }

  std::size_t size(const held& key) const noexcept {
    return has_run(key) ? runs_.store().size_of(runs_[key.waiting]) : 0;
  }

  template <class Element = const event_type>
  typename runs_type::template range<Element> events_of(const held& key) const noexcept {
    if (!has_run(key)) return {};
    return runs_.store().template all_events<Element>(runs_[key.waiting]);
  }

  static const State* state_of(const held& key) noexcept {
    return key.is_open ? std::addressof(key.state.value) : nullptr;
  }
  void show(record_id id, const held& key, auto&& visit) const { visit(machine_.progress_of(id, key), state_of(key)); }
  static bool is_spent(const held& key) noexcept { return !key.is_open && !has_run(key); }

  static bool precedes_delivered(const held& key, ticks time) noexcept { return time < key.last; }
  static bool is_too_old(const held* /*key*/, ticks /*time*/, ticks /*watermark*/) noexcept { return false; }

  // For a stream.
  static ticks delivered_until(const held& key) noexcept { return key.last; }
  static void refuse_before(held& key, ticks time) noexcept {
    key.last = key.is_open ? key.last : greater(key.last, time);
  }
  void cut_back(held& key, auto keep) {
    if (!has_run(key)) {
      keep(std::span<event_type>());
      return;
    }
    auto& run = runs_[key.waiting];
    runs_.store().cut_back(run, keep);
    run.unsorted = last_tick;
    if (run.begin == run.end) close_run(key);
  }

  /// Slices take up to `longest`. If they get shorter, the caller renews the keys' timers.
  void set_slices(ticks longest) noexcept { slice_mask_ = std::bit_floor(longest | 1) - 1; }

  /// Of a new key's first event, only the time matters.
  static ticks start_with(ticks time, const event_type& /*event*/) noexcept { return time; }
  SERIATE_INLINE due_at due(ticks event) const { return due_to_fold(event, machine_.deadline_of_new(event)); }
  SERIATE_INLINE due_at due(record_id id, const held& key) const { return next_step(id, key).due; }

  template <class Source>
  SERIATE_INLINE void open(record_id id, held& key, ticks time, Source&& event, std::size_t expected) {
    key.waiting = runs_.open(id, time, std::forward<Source>(event), expected);
    key.last = 0;
  }

  template <class Source>
  SERIATE_INLINE void append(record_id id, held& key, ticks time, Source&& event, auto&& rearm) {
    if ((!has_run(key) || time < runs_[key.waiting].next) && due(time).deadline < due(id, key).deadline)
      rearm(due(time));
    if (has_run(key)) {
      runs_.append(runs_[key.waiting], time, std::forward<Source>(event));
    } else {
      key.waiting = runs_.open(id, time, std::forward<Source>(event), 0);
    }
  }

  SERIATE_INLINE void close(record_id /*id*/, held& key) noexcept {
    machine_.close(key);
    if (has_run(key)) close_run(key);
  }

  void reserve_to_move(record_id from, record_id to) { machine_.reserve_like(to, machine_, from); }

  void move(record_id /*from*/, held& old, record_id id, held& moved) noexcept {
    machine_.relocate(old, moved);
    moved.had_stragglers = old.had_stragglers;
    moved.waiting = std::exchange(old.waiting, no_record);
    if (has_run(moved)) runs_[moved.waiting].owner = id;
  }

  void open_like(record_id id, held& key, const fold_contents& other, record_id model_id, const held& model) {
    machine_.reserve_like(id, other.machine_, model_id);
    if (has_run(model)) key.waiting = runs_.open_for(id, other.runs_[model.waiting].next, other.size(model));
    key.last = model.last;
  }

  void take_from(held& key, fold_contents& other, held& source) {
    machine_.take_from(key, source);
    if (has_run(key)) runs_.store().fill(runs_[key.waiting], other.events_of<event_type>(source));
  }

  static bool has_session(const fold_progress<time_type>& /*saved*/, const std::optional<State>& state) noexcept {
    return state.has_value();
  }

  /// Replaces all but the key's waiting events. Its timer is then the caller's to renew.
  void set_progress(record_id id, held& key, const fold_progress<time_type>& saved, std::optional<State>&& state) {
    machine_.set_progress(id, key, saved, std::move(state));
  }

  void reconsider(held& key) noexcept { machine_.reconsider(key); }

  bool wants_to_tidy() const noexcept { return runs_.store().wants_to_tidy(); }
  bool review(std::size_t leeway) const noexcept { return runs_.review(leeway); }

  void tidy(auto& table, std::size_t& effort) {
    machine_.cut_to(table.records().limit());
    runs_.tidy(table.leeway(), effort, [&](record_id owner, record_id run) { table.records()[owner].waiting = run; });
  }

  SERIATE_INLINE void prefetch_events(const held& key) const noexcept {
    if (has_run(key)) runs_.prefetch_events(key.waiting);
  }

  SERIATE_INLINE void prefetch_to_append(const held& key) const noexcept { runs_.prefetch(key.waiting); }

  /// Takes a key's steps until it is spent, or the next is neither due nor `forced`.
  SERIATE_INLINE fate deliver(record_id id, auto& key, const auto& now, const cause* forced, auto& to) {
    do {
      const step next = next_step(id, key);
      const bool is_due = now.has_passed(next.due);
      if (!is_due && forced == nullptr) return fate::later;
      if (to.room == 0) return fate::still_due;
      const cause* const early = is_due ? nullptr : forced;
      if (next.folds) {
        fold_until(next.due.deadline, id, key, early, to);
      } else {
        const bool is_cut = key.ended_by != 0 || has_run(key);
        machine_.end_session(key, is_due || is_cut ? machine_.cause_of_end(id, key) : forced, early, to);
      }
    } while (!is_spent(key));
    return fate::freed;
  }

 private:
  struct step {
    due_at due;
    bool folds;  // Else it ends the session.
  };

  static bool has_run(const held& key) noexcept { return key.waiting != no_record; }
  SERIATE_INLINE void close_run(held& key) noexcept { runs_.close(std::exchange(key.waiting, no_record)); }

  SERIATE_INLINE due_at due_to_fold(ticks event, ticks session_deadline) const noexcept {
    return {lesser(event | slice_mask_, session_deadline), event, event};
  }

  SERIATE_INLINE step next_step(record_id id, const held& key) const {
    if (key.ended_by != 0) return {{key.last, key.last, key.last}, false};
    const ticks oldest = has_run(key) ? runs_[key.waiting].next : last_tick;
    const ticks deadline = key.is_open ? machine_.deadline(id, key) : machine_.deadline_of_new(oldest);
    if (has_run(key) && oldest <= deadline) return {due_to_fold(oldest, deadline), true};
    return {{deadline, key.last, key.last}, false};
  }

  /// Folds the key's oldest event, and goes on up to `until`, which is within the session, unless a callback has
  /// changed when that ends. If the session has no room for an event, it ends the session instead.
  SERIATE_INLINE void fold_until(ticks until, record_id id, auto& key, const cause* forced, auto& to) {
    auto& run = runs_[key.waiting];
    do {
      event_type& event = runs_.front(run);
      if (const cause* why = key.is_open ? machine_.overflow(key, event) : nullptr)
        return machine_.end_session(key, why, forced, to);
      // A callback that throws leaves the event held, and may have changed what it owns.
      const std::size_t heap_bytes = detail::heap_bytes_of_one(event);
      scope_exit undo([&] { runs_.store().recount(heap_bytes, detail::heap_bytes_of_one(event)); });
      machine_.fold(id, key, event, run.next, to);
      undo.dismiss();
      if (!runs_.pop_front(run, heap_bytes)) return close_run(key);
    } while (run.next <= until && to.room != 0 && key.ended_by == 0 && !key.has_deadline);
  }

  machine_type machine_;
  runs_type runs_;
  ticks slice_mask_ = 0;  // The length of a slice, which is a power of two, less one.
};

/// Names `fold_contents` to a `keyed_core`.
template <class State>
struct holding_states {
  template <class Settings, bool PerKeyClocks>
  using contents = fold_contents<Settings, State>;
};

}  // namespace seriate::detail
