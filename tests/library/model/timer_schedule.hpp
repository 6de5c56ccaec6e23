// Drives a timer_wheel through one random schedule, beside a map from each payload to its deadline.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <memory_resource>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <seriate/timer_wheel.hpp>

#include "events.hpp"
#include "steps.hpp"

namespace model {

/// The payloads are events, of which only the id matters.
template <class Payload>
class timer_schedule {
  using times = axis<typename Payload::time_type>;

 public:
  using wheel = seriate::timer_wheel<Payload, typename Payload::time_type, std::pmr::polymorphic_allocator<Payload>>;
  using carrier = void (*)(const wheel& from, wheel& to);

  /// `batch` is the most timers that one step changes. See `first_failure`.
  static std::string check_seeds(unsigned seeds, std::size_t batch, carrier carry = &carry_by_hooks) {
    return first_failure(seeds, [&](trial& dice) {
      check_for_leaks([&](scarce_memory& memory) { timer_schedule(dice, memory, batch, carry).run(); });
    });
  }

 private:
  struct timer {
    moment deadline;
    unsigned set_in_call;  // What a callback makes due waits for the next call.
  };

  timer_schedule(trial& dice, scarce_memory& memory, std::size_t batch, carrier carry)
      : dice_(dice),
        memory_(memory),
        batch_(batch),
        steps_(batch < 100 ? 200 : 40),
        reach_(dice.pick<moment>({2, 30, 1000, 100'000})),
        time_(dice, times::highest, reach_ * steps_ / 8),
        wheel_(std::make_unique<wheel>(typename wheel::allocator_type(&memory))),
        carry_(carry) {
    set_up(*wheel_);
  }

  static void carry_by_hooks(const wheel& from, wheel& to) {
    to.restore(from.progress());
    from.visit([&](seriate::timer_handle handle, auto deadline, const Payload& payload) {
      to.restore(handle, deadline, Payload::from(record_of(payload)));
    });
  }

  void run() {
    for (unsigned step = 0; step < steps_; ++step) {
      take_step();
      compare();
    }
    if (dice_.one_in(4)) return;
    while (!timers_.empty()) deliver(std::nullopt, seriate::no_limit);
    compare();
  }

  void take_step() {
    time_.drift(reach_ / 4 + 1);
    if (dice_.one_in(200)) time_.leap_to(time_.anywhere());
    const auto roll = dice_.below(200);
    const std::size_t limit = dice_.one_in(3) ? dice_.up_to(batch_) : seriate::no_limit;
    if (roll < 110) return change_timers(dice_.up_to(batch_));
    if (roll < 114) return cancel_most();
    if (roll < 117) return run_steadily();
    if (roll < 180) return deliver(draw_now(), limit);
    if (roll < 182) return deliver(std::nullopt, limit);
    if (roll < 188) return attempt(dice_, memory_, "shrink_to_fit", [&] { wheel_->shrink_to_fit(); });
    if (roll < 192) return move_elsewhere(wheel_, dice_.one_in(2));
    attempt(dice_, memory_, "restart", [&] { restart(*wheel_, carry_); });
  }

  /// Leaves a few survivors, so that the wheel gives memory back.
  void cancel_most() {
    const auto odds = dice_.pick<std::uint64_t>({3, 50, 1000});
    for (auto next = timers_.begin(); next != timers_.end();) {
      const std::uint32_t id = next++->first;
      if (!dice_.one_in(odds)) cancel(id);
    }
  }

  /// Many small steps, to which the wheel adapts.
  void run_steadily() {
    for (int step = 0; step < 30; ++step) {
      time_.drift(reach_ / 30 + 1);
      change_timers(std::min<std::size_t>(batch_, 40));
      deliver(time_.now(), dice_.one_in(8) ? dice_.up_to(8) : seriate::no_limit);
    }
  }

  moment draw_now() {
    const auto some = timers_.lower_bound(draw_id());
    if (some == timers_.end() || dice_.one_in(2)) return time_.behind(reach_);
    return std::min(time_.now(), time_.beside(some->second.deadline));
  }

  moment draw_deadline() {
    if (dice_.one_in(20)) return dice_.one_in(2) ? time_.anywhere() : time_.beside(now_);
    return dice_.one_in(5) ? time_.behind(2 * reach_) : time_.ahead(dice_.pick<moment>({0, reach_, 50 * reach_}));
  }

  /// Mostly a recent one, which is likely to be live. 0 has the default handle.
  std::uint32_t draw_id() {
    const std::size_t newest = handles_.size() - 1;
    return static_cast<std::uint32_t>(newest - dice_.up_to(dice_.one_in(4) ? newest : std::min(newest, 2 * batch_)));
  }

  void change_timers(std::size_t count) {
    for (; count > 0; --count) attempt(dice_, memory_, "change", [&] { change_timer(); });
  }

  void change_timer() {
    const auto roll = dice_.below(4);
    const std::uint32_t id = roll < 2 ? static_cast<std::uint32_t>(handles_.size()) : draw_id();
    const moment deadline = draw_deadline();
    if (roll < 2) {
      dice_.note("  schedule", id, "at", deadline);
      handles_.push_back(wheel_->schedule(times::time(deadline), Payload::from({0, 0, id})));
      set(id, deadline);
    } else if (roll == 2) {
      cancel(id);
    } else {
      dice_.note("  reschedule", id, "at", deadline);
      check_equal(wheel_->reschedule(handles_[id], times::time(deadline)), timers_.contains(id), "reschedule()");
      if (forget(id)) set(id, deadline);
    }
  }

  void cancel(std::uint32_t id) {
    dice_.note("  cancel", id);
    const bool cancelled = wheel_->cancel(handles_[id]);
    check_equal(cancelled, forget(id), "cancel()");
  }

  void set(std::uint32_t id, moment deadline) {
    timers_[id] = {deadline, call_};
    in_order_.emplace(deadline, id);
  }

  bool forget(std::uint32_t id) {
    const auto found = timers_.find(id);
    if (found == timers_.end()) return false;
    in_order_.erase({found->second.deadline, id});
    timers_.erase(found);
    return true;
  }

  enum class call_kind { advance, advance_in_order, flush };

  void receive(std::span<Payload> batch, call_kind kind) {
    check(!batch.empty(), "no batch is empty");
    for (Payload& payload : batch) {
      const std::uint32_t id = Payload(std::move(payload)).id();
      dice_.note("  got", id);
      check(timers_.contains(id), "only a live timer fires");
      check(kind == call_kind::flush || timers_[id].deadline < now_, "only a due timer fires");
      check(kind != call_kind::advance || timers_[id].set_in_call != call_,
            "what a callback makes due waits for the next call");
      check(!wheel_->contains(handles_[id]), "a fired timer's handle is stale");
      forget(id);
    }
  }

  /// Advances, or with no `now`, flushes.
  void deliver(std::optional<moment> now, std::size_t limit) {
    dice_.note(now ? "advance" : "flush", now.value_or(0), "limit", static_cast<std::ptrdiff_t>(limit));
    const call_kind kind =
        now ? dice_.pick({call_kind::advance, call_kind::advance, call_kind::advance_in_order}) : call_kind::flush;
    if (kind == call_kind::advance_in_order) dice_.note("  in order");
    ++call_;
    now_ = std::max(now_, now.value_or(0));
    // For the whole call: if each batch had its own, small batches would multiply the timers from call to call.
    std::size_t changes_left = now && dice_.one_in(3) ? 2 * batch_ : 0;
    const bool may_throw = dice_.one_in(8);
    std::size_t count = 0;
    const auto on_batch = [&](std::span<Payload> batch) {
      receive(batch, kind);
      count += batch.size();
      for (auto left = dice_.up_to(changes_left / 2); left > 0; --left, --changes_left) change_timer();
      if (may_throw && dice_.one_in(2)) throw interruption{};
    };
    const auto on_timer = [&](typename Payload::time_type deadline, Payload& payload) {
      check(!in_order_.empty() && *in_order_.begin() == std::pair(times::moment_of(deadline), payload.id()),
            "the timer with the earliest deadline fires, and of several the first that was scheduled");
      on_batch({&payload, 1});
    };
    seriate::delivery result;
    const auto call = [&] {
      if (kind == call_kind::flush) return wheel_->flush(on_batch, limit);
      if (kind == call_kind::advance) return wheel_->advance(times::time(now.value_or(0)), on_batch, limit);
      return wheel_->advance_in_order(times::time(now.value_or(0)), on_timer, limit);
    };
    const bool whole = runs_to_its_end(dice_, memory_, [&] { result = call(); });
    check(count <= limit, "a call keeps to its limit");
    if (!whole) return;
    check_equal(result.count, count, "the count");
    check_what_is_left(kind, result, limit);
  }

  void check_what_is_left(call_kind kind, seriate::delivery result, std::size_t limit) {
    bool owed = false;
    bool due = false;
    for (auto next = in_order_.begin();
         !owed && next != in_order_.end() && (kind == call_kind::flush || next->first < now_); ++next) {
      due = true;
      owed = kind == call_kind::advance_in_order || timers_[next->second].set_in_call != call_;
    }
    // Only with many timers can a call use up the work that its limit allows on anything but deliveries.
    const bool may_tire = limit != seriate::no_limit && handles_.size() > 500;
    check(!owed || (result.more && (result.count == limit || may_tire)), "only its limit stops a call");
    check(due || may_tire || !result.more, "`more` means that more is due");
  }

  void compare() {
    check_equal(wheel_->size(), timers_.size(), "size()");
    check_equal(wheel_->empty(), timers_.empty(), "empty()");
    check_equal(times::moment_of(wheel_->now()), now_, "now()");
    check_equal(token::alive, is_owning<Payload> ? timers_.size() : 0, "the number of payloads alive");
    const std::uint32_t some = draw_id();
    check_equal(wheel_->contains(handles_[some]), timers_.contains(some), "contains()");

    const moment earliest = in_order_.empty() ? times::highest : in_order_.begin()->first;
    const auto next = wheel_->next_advance();
    if (timers_.empty()) check(!next, "an empty wheel asks for no call");
    if (earliest < times::highest) {
      check(next && times::moment_of(*next) <= std::max(earliest + 1, now_), "nothing is due before next_advance()");
    }
  }

  trial& dice_;
  scarce_memory& memory_;
  std::size_t batch_;
  unsigned steps_;
  moment reach_;
  timeline time_;
  std::unique_ptr<wheel> wheel_;
  carrier carry_;
  std::map<std::uint32_t, timer> timers_;
  std::set<std::pair<moment, std::uint32_t>> in_order_;
  std::vector<seriate::timer_handle> handles_{{}};
  moment now_ = 0;
  unsigned call_ = 0;
};

}  // namespace model
