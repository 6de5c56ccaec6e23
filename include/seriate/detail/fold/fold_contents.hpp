// What a key of a `fold_buffer` holds: its state machine, and the events that wait for the watermark.
//
// A key has one next step: to fold its oldest waiting event if that joins the open session or there is none, and else
// to end the session. So its calls are in time order, however far the watermark jumps.
//
// Under one watermark, events wait in the `event_line`, and the key's timer is only for the end of its session. A key
// that has to be served alone has its events in a run instead, and a timer for its next step of either kind. That is
// any key with a clock of its own, and one that is forced out, is watched by a checkpoint, or has
// very many events waiting.
//
// A new key in the line has no session yet, but gets its timer at once, since new keys can share one. Until a session
// opens, the key's `first` says when that timer is due.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <seriate/detail/fold/event_line.hpp>
#include <seriate/detail/fold/fold_machine.hpp>
#include <seriate/detail/fold/waiting_range.hpp>
#include <seriate/detail/fold/waiting_runs.hpp>
#include <seriate/detail/keys/key_contents.hpp>

namespace seriate::detail {

template <class Settings, class State, bool PerKeyClocks>
class fold_contents : pinned {
  using event_type = typename Settings::event_type;
  using time_type = typename Settings::time_type;
  using allocator_type = typename Settings::allocator_type;
  using order_type = typename Settings::order_type;
  using has = typename Settings::rule_type::has;
  using machine_type = fold_machine<Settings, State>;
  using line_type = event_line<event_type, order_type, allocator_type>;
  using place = typename line_type::place;
  using runs_type = waiting_runs<event_type, order_type, allocator_type>;
  template <class Element>
  using range = waiting_range<Element, typename runs_type::template range<Element>, typename line_type::log_type>;

  static constexpr std::uint8_t in_a_run = UINT8_MAX;

 public:
  static constexpr bool has_timers = true;
  static constexpr bool has_line = !PerKeyClocks;

  struct held : machine_type::fields {
    std::uint32_t waiting = 0;  // Its chain in the line, or its run.
    std::uint8_t in_line = 0;   // The size of that chain, or `in_a_run`.
    bool is_open : 1 = false;
    bool has_deadline : 1 = false;
    bool had_stragglers : 1 = false;
    std::uint8_t ended_by = 0;
  };

  fold_contents(const allocator_type& allocator, const order_type& order, const typename Settings::rule_type& rule,
                const observed_by<key_observer>& observer)
      : allocator_(allocator),
        observer_(&observer),
        machine_(allocator, rule),
        runs_(allocator, order),
        line_(allocator, order) {}

  std::size_t size() const noexcept { return runs_.store().size() + line_.log().size(); }
  /// An event's node and ticket, or its share of a run, count for 48 bytes.
  std::size_t bytes() const noexcept {
    return runs_.store().bytes() + line_.log().size() * sizeof(event_type) + line_.log().heap_bytes() + 48 * size() +
           machine_.heap_bytes();
  }

  std::size_t size(const held& key) const noexcept {
    return has_run(key) ? runs_.store().size_of(runs_[key.waiting]) : key.in_line;
  }

  template <class Element = const event_type>
  range<Element> events_of(const held& key) const noexcept {
    if (has_run(key)) return range<Element>(runs_.store().template all_events<Element>(runs_[key.waiting]));
    return {line_.log(), key.waiting, key.in_line};
  }

  static const State* state_of(const held& key) noexcept {
    return key.is_open ? std::addressof(key.state.value) : nullptr;
  }
  void show(record_id id, const held& key, auto&& visit) const { visit(machine_.progress_of(id, key), state_of(key)); }
  SERIATE_INLINE static bool is_spent(const held& key) noexcept { return !key.is_open && key.in_line == 0; }

  SERIATE_INLINE static bool precedes_delivered(const held& key, ticks time) noexcept { return time < key.last; }
  static bool is_too_old(const held* /*key*/, ticks /*time*/, ticks /*watermark*/) noexcept { return false; }

  /// A new key's first event.
  struct start {
    ticks time;
    ticks due;
    bool joins_line;
  };
  SERIATE_INLINE start start_with(ticks time, const event_type& /*event*/) const {
    if (!line_is_open()) return {time, time, false};
    return {time, greater(time, machine_.soonest_deadline(folded_until_)), true};
  }

  SERIATE_INLINE static due_at due(start first) noexcept { return due_for(first.due); }
  SERIATE_INLINE due_at due(record_id id, const held& key) const { return next_step(id, key).due; }

  template <class Source>
  SERIATE_INLINE void open(record_id id, held& key, start first, Source&& event, std::size_t expected) {
    if (first.joins_line) {
      join_line(id, key, first.time, std::forward<Source>(event));
    } else {
      take_run(key, runs_.open(id, first.time, std::forward<Source>(event), expected));
    }
    key.first = first.joins_line ? first.due : last_tick;
    key.last = 0;
  }

  template <class Source>
  SERIATE_INLINE void append(record_id id, held& key, ticks time, Source&& event, auto&& rearm) {
    if (line_is_open() && key.in_line < in_a_run - 1) [[likely]] {
      return join_line(id, key, time, std::forward<Source>(event));
    }
    leave_line(id, key, rearm);
    if ((!has_run(key) || time < runs_[key.waiting].next) && time < due(id, key).deadline) rearm(due_for(time));
    if (!has_run(key)) {
      take_run(key, runs_.open(id, time, std::forward<Source>(event), 0));
    } else {
      runs_.append(runs_[key.waiting], time, std::forward<Source>(event));
    }
  }

  /// Moves a key's events from the line to a run, if they are not there already.
  SERIATE_INLINE void leave_line(record_id id, held& key, auto&& rearm) {
    if (has_chain(key)) [[unlikely]] {
      move_to_run(id, key, rearm);
    }
  }

  SERIATE_INLINE void close(record_id id, held& key) noexcept {
    machine_.close(key);
    if (unarmed_ == id) unarmed_ = no_record;
    if (has_chain(key)) [[unlikely]] {
      for_each_node(key, [&](place at) { remove(key, at, detail::heap_bytes_of_one(at.held->event.value)); });
    }
    if (has_run(key)) close_run(key);
  }

  void reserve_to_move(record_id from, record_id to) { machine_.reserve_like(to, machine_, from); }

  void move(record_id from, held& old, record_id id, held& moved) noexcept {
    machine_.relocate(old, moved);
    moved.had_stragglers = old.had_stragglers;
    moved.waiting = old.waiting;
    moved.in_line = std::exchange(old.in_line, 0);
    if (has_chain(moved)) for_each_node(moved, [id](place at) { at.held->owner = id; });
    if (has_run(moved)) runs_[moved.waiting].owner = id;
    if (unarmed_ == from) unarmed_ = no_record;
  }

  /// `Other` is the same but for its clocks, and its key has left the line.
  template <class Other>
  void open_like(record_id id, held& key, const Other& other, record_id model_id, const typename Other::held& model) {
    machine_.reserve_like(id, other.machine(), model_id);
    if (model.in_line != 0) take_run(key, runs_.open_for(id, other.runs()[model.waiting].next, other.size(model)));
    key.last = model.last;
  }

  template <class Other>
  void take_from(held& key, Other& other, typename Other::held& source) {
    machine_.take_from(key, source);
    if (has_run(key)) runs_.store().fill(runs_[key.waiting], other.template events_of<event_type>(source));
  }

  const machine_type& machine() const noexcept { return machine_; }
  const runs_type& runs() const noexcept { return runs_; }

  static bool has_session(const fold_progress<time_type>& /*saved*/, const std::optional<State>& state) noexcept {
    return state.has_value();
  }

  /// Replaces all but the key's waiting events. Its timer is then the caller's to renew.
  void set_progress(record_id id, held& key, const fold_progress<time_type>& saved, std::optional<State>&& state) {
    machine_.set_progress(id, key, saved, std::move(state));
  }

  void reconsider(held& key) noexcept { machine_.reconsider(key); }

  bool wants_to_tidy() const noexcept { return runs_.store().wants_to_tidy(); }
  bool review(std::size_t leeway) const noexcept { return runs_.review(leeway) || line_.is_sparse(); }

  void tidy(auto& table, std::size_t& effort) {
    machine_.cut_to(table.records().limit());
    line_.tidy(effort, [&](record_id owner) { table.serve_alone(owner); });
    runs_.tidy(table.leeway(), effort, [&](record_id owner, record_id run) { table.records()[owner].waiting = run; });
  }

  SERIATE_INLINE void prefetch_events(const held& key) const noexcept {
    if (has_run(key)) runs_.prefetch_events(key.waiting);
  }

  SERIATE_INLINE void with_append_stages(auto run) const {
    if constexpr (has_line) {
      const bool has_runs = runs_.store().size() > line_.log().size();
      run([=, this](const held& key) SERIATE_INLINE_LAMBDA { has_runs ? runs_.prefetch(key.waiting) : void(); });
    } else {
      run([this](const held& key) SERIATE_INLINE_LAMBDA { runs_.prefetch(key.waiting); },
          [this](const held& key) SERIATE_INLINE_LAMBDA { runs_.prefetch_end(key.waiting); });
    }
  }
  static void expect_after(const held& /*key*/, auto /*following*/) noexcept {}
  static unsigned shape(const held& /*key*/) noexcept { return 0; }

  /// No watermark up to this would make `deliver_line` do anything.
  SERIATE_INLINE ticks line_earliest() const noexcept { return unarmed_ != no_record ? 0 : line_.earliest(); }

  /// Folds the line's events before `until`. It comes before any timer fires. Returns true if it stopped early.
  SERIATE_INLINE bool deliver_line(auto& table, ticks until, auto& to) {
    if (unarmed_ != no_record) arm(table);
    folded_until_ = until;
    return line_.take_before(until, to.effort, table.records(),
                             [&](const place& at, auto& key, ticks time, bool may_tie)
                                 SERIATE_INLINE_LAMBDA { return fold_from_line(table, at, key, time, may_tie, to); });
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
        fold_from_run(id, key, early, to);
      } else if (!key.is_open) {
        key.first = last_tick;
      } else {
        const bool is_cut = key.ended_by != 0 || key.in_line != 0;
        machine_.end_session(key, is_due || is_cut ? machine_.cause_of_end(id, key) : forced, early, to);
      }
    } while (!is_spent(key));
    return fate::freed;
  }

 private:
  struct step {
    due_at due;
    bool folds;
  };

  static constexpr due_at due_for(ticks event) noexcept { return {event, event, event}; }
  SERIATE_INLINE static bool has_run(const held& key) noexcept { return key.in_line == in_a_run; }
  SERIATE_INLINE static bool has_chain(const held& key) noexcept {
    return has_line && key.in_line != 0 && !has_run(key);
  }
  SERIATE_INLINE bool line_is_open() const noexcept { return has_line && !*observer_; }

  SERIATE_INLINE static void take_run(held& key, record_id run) noexcept {
    key.waiting = run;
    key.in_line = in_a_run;
  }

  SERIATE_INLINE void close_run(held& key) noexcept {
    runs_.close(key.waiting);
    key.in_line = 0;
  }

  void for_each_node(const held& key, auto&& visit) const { line_.log().for_each(key.waiting, key.in_line, visit); }

  /// Events in the line don't count: those before the watermark are folded before any timer fires.
  SERIATE_INLINE step next_step(record_id id, const held& key) const {
    if (key.ended_by != 0) return {due_for(key.last), false};
    const ticks deadline = key.is_open ? machine_.deadline(id, key) : last_tick;
    if (has_run(key) && runs_[key.waiting].next <= deadline) return {due_for(runs_[key.waiting].next), true};
    return {{key.is_open || !has_chain(key) ? deadline : key.first, key.last, key.last}, false};
  }

  template <class Source>
  SERIATE_INLINE void join_line(record_id id, held& key, ticks time, Source&& event) {
    if constexpr (has_line) {
      key.waiting = line_.push(id, key.waiting, time, std::forward<Source>(event));
      ++key.in_line;
    }
  }

  SERIATE_INLINE void remove(held& key, place at, std::size_t heap_bytes) noexcept {
    line_.log().remove(at, heap_bytes);
    --key.in_line;
  }

  SERIATE_NOINLINE void move_to_run(record_id id, held& key, auto rearm) {
    const range<event_type> events = events_of<event_type>(key);
    ticks oldest = last_tick;
    std::size_t heap_bytes = 0;
    for (const event_type& event : events) {
      oldest = lesser(oldest, runs_.store().order()(event));
      heap_bytes += detail::heap_bytes_of_one(event);
    }
    rearm(due_for(lesser(oldest, due(id, key).deadline)));
    const record_id run = runs_.open_for(id, oldest, events.size());
    runs_.store().fill(runs_[run], events);
    for_each_node(key, [&](place at) { remove(key, at, std::exchange(heap_bytes, 0)); });
    take_run(key, run);
  }

  /// Returns false if it has no room to fold the event.
  SERIATE_INLINE bool fold_from_line(auto& table, const place& at, auto& key, ticks time, bool may_tie, auto& to) {
    // The line knows nothing of `Compare`, or of checkpoints.
    if (table.observer() || (order_type::breaks_ties && may_tie && key.in_line > 1)) [[unlikely]] {
      return detail::spend(to.effort, 1), table.serve_alone(at.held->owner), true;
    }
    // Usually the event joins a session, or opens one that is not due before the key's timer. The rule's deadline can
    // then only move later.
    event_type& event = at.held->event.value;
    const ticks armed = key.is_open ? machine_.deadline_by_rule(key) : machine_.soonest_deadline(time);
    const bool is_usual = key.is_open ? time <= armed && !is_special(key) && machine_.overflow(key, event) == nullptr
                                      : key.first <= armed;
    if (!is_usual || to.room == 0) [[unlikely]] {
      return fold_after_looking(table, at, key, time, to);
    }
    const record_id id = at.held->owner;
    remove(key, at, fold(id, key, event, time, to, line_.log()));
    if (is_special(key)) [[unlikely]] {
      arm_if_before(armed, table, id, key);
    }
    return true;
  }

  /// Whether its session does not simply last until the rule's deadline.
  SERIATE_INLINE static bool is_special(const held& key) noexcept { return key.ended_by != 0 || key.has_deadline; }

  SERIATE_NOINLINE bool fold_after_looking(auto& table, const place& at, auto& key, ticks time, auto& to) {
    const record_id id = at.held->owner;
    event_type& event = at.held->event.value;
    if (to.room == 0) return false;
    ticks armed = key.first;  // Its timer is no later.
    if (key.is_open) {
      armed = machine_.deadline(id, key);
      const bool is_over = key.ended_by != 0 || time > armed;
      const cause* const why = is_over ? machine_.cause_of_end(id, key) : machine_.overflow(key, event);
      if (why != nullptr) machine_.end_session(key, why, nullptr, to);
      if (to.room == 0) return false;
    }
    remove(key, at, fold(id, key, event, time, to, line_.log()));
    arm_if_before(armed, table, id, key);
    return true;
  }

  SERIATE_INLINE void arm_if_before(ticks armed, auto& table, record_id id, const held& key) {
    if (key.ended_by == 0 && machine_.deadline(id, key) >= armed) return;
    unarmed_ = id;
    arm(table);
  }

  /// If this throws, the next call tries again.
  SERIATE_INLINE void arm(auto& table) {
    table.rearm(unarmed_, due(unarmed_, table.records()[unarmed_]).deadline);
    unarmed_ = no_record;
  }

  /// Returns what the event owned on the heap. If the callback throws, it tells the event's `store` of any change.
  SERIATE_INLINE std::size_t fold(record_id id, auto& key, event_type& event, ticks time, auto& to, auto& store) {
    const std::size_t heap_bytes = detail::heap_bytes_of_one(event);
    scope_exit undo([&] { store.recount(heap_bytes, detail::heap_bytes_of_one(event)); });
    machine_.fold(id, key, event, time, to);
    undo.dismiss();
    return heap_bytes;
  }

  /// Folds the run's oldest event, or first ends the session if that has no room for it.
  SERIATE_INLINE void fold_from_run(record_id id, auto& key, const cause* forced, auto& to) {
    auto& run = runs_[key.waiting];
    event_type& event = runs_.front(run);
    if (const cause* why = key.is_open ? machine_.overflow(key, event) : nullptr)
      return machine_.end_session(key, why, forced, to);
    if (!runs_.pop_front(run, fold(id, key, event, run.next, to, runs_.store()))) close_run(key);
  }

  [[no_unique_address]] allocator_type allocator_;
  const observed_by<key_observer>* observer_;
  record_id unarmed_ = no_record;  // A key whose session has begun or ends sooner, and has no timer for that yet.
  ticks folded_until_ = 0;
  machine_type machine_;
  runs_type runs_;
  line_type line_;
};

/// Names `fold_contents` to a `keyed_core`.
template <class State>
struct holding_states {
  template <class Settings, bool PerKeyClocks>
  using contents = fold_contents<Settings, State, PerKeyClocks>;
};

}  // namespace seriate::detail
