// Seeded random schedules. model/seeded.hpp says how to replay one.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory_resource>
#include <span>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/sequence_buffer.hpp>

#include "model/events.hpp"
#include "model/scarce_memory.hpp"
#include "model/seeded.hpp"
#include "naive_sequence.hpp"

namespace model {
namespace {

using seriate::gap_reason;
using seriate::sequence_result;
using number = naive_sequence::number;

/// It can only be moved, and stops the program if its lifetime is abused.
template <class Number>
struct numbered {
  Number first;
  std::uint32_t count;
  token id;

  std::size_t heap_bytes() const { return heap_bytes_of(id.value()); }
};

/// A buffer whose callbacks throw, whose memory runs out, and which is now and then rebuilt through its hooks.
template <class Number, bool Counted>
class harassed {
 public:
  using event = numbered<Number>;
  using count_of = std::conditional_t<Counted, seriate::member<&event::count>, seriate::one_number>;
  using buffer_type =
      seriate::sequence_buffer<event, seriate::member<&event::first>, count_of, std::pmr::polymorphic_allocator<event>>;

  harassed(trial& dice, const seriate::sequence_options& options) : buffer(options, &memory), dice_(dice) {}

  /// One type for all three callbacks.
  struct listener {
    harassed& self;

    void operator()(std::span<event> events, std::uint64_t overlap) const {
      check(!events.empty(), "no span is empty");
      for (const event& e : events) self.on_event(e, overlap);
      self.maybe_throw();
    }
    void operator()(seriate::sequence_gap<Number> gap) const {
      self.on_gap(gap);
      self.maybe_throw();
    }
    void operator()(event&& e, sequence_result why) const {
      self.on_refused(e, why);
      self.maybe_throw();
    }
  };

  /// Returns whether the call ran to its end.
  bool attempt(const std::function<void(listener)>& call) {
    try {
      return memory.survives(dice_.one_in(6) ? dice_.below(3) : scarce_memory::plenty, [&] { call(listener{*this}); });
    } catch (const interruption&) {
      return false;
    }
  }

  void insist(const std::function<void(listener)>& call) {
    while (!attempt(call)) dice_.note("again");
  }

  /// An exception after the event has been passed on may leave held events that are in their turn.
  sequence_result push(event e) {
    const std::uint32_t id = e.id.value();
    const seriate::sequence_stats before = buffer.stats();
    sequence_result result = sequence_result::delivered;
    while (!attempt([&](listener all) { result = buffer.push(std::move(e), all); })) {
      if (buffer.stats().pushed != before.pushed) break;
    }
    check(result == sequence_result::held || e.id.value() == id, "only a held event is moved from");
    return result;
  }

  void tick() {
    insist([&](listener all) { buffer.tick(seriate::processing_time(std::chrono::milliseconds(now)), all, all, all); });
  }

  void flush() {
    insist([&](listener all) { buffer.flush(all, all, all); });
  }

  /// Time stands still for the new buffer until its first tick.
  void rebuild() {
    const seriate::sequence_progress saved = buffer.progress();
    const std::size_t bytes = buffer.bytes();
    buffer_type copy = buffer.empty_clone();
    copy.restore(saved);
    buffer.visit([&](const event& e, const seriate::sequence_state& state) {
      copy.restore({e.first, e.count, token(e.id.value())}, state);
    });
    buffer = std::move(copy);
    check(buffer.progress() == saved && buffer.bytes() == bytes, "a rebuilt buffer is the same");
  }

  scarce_memory memory;
  buffer_type buffer;
  std::int64_t now = 1000;
  std::function<void(const event&, std::uint64_t)> on_event;
  std::function<void(seriate::sequence_gap<Number>)> on_gap;
  std::function<void(const event&, sequence_result)> on_refused;

 private:
  void maybe_throw() {
    if (dice_.one_in(throw_odds_)) throw interruption{};
  }

  trial& dice_;
  std::uint64_t throw_odds_ = dice_.pick<std::uint64_t>({10, 1000});
};

/// Drives a buffer and the naive model side by side. No number is so far off that it would be kept as a stray.
template <class Number, bool Counted>
class schedule {
 public:
  schedule(trial& dice, std::uint64_t largest_window)
      : dice_(dice),
        window_(static_cast<number>(1 + dice.below(std::min(largest_window, mask_ / (Counted ? 4 : 2) + 1)))),
        real_(dice, {.first = first_,
                     .window = window_,
                     .max_wait = timed_ ? std::optional(std::chrono::milliseconds(max_wait_)) : std::nullopt,
                     .bits = bits_}) {
    real_.on_event = [this](const auto& e, std::uint64_t overlap) {
      out_ += naive_sequence::delivery_text(e.id.value(), overlap);
      reached_ += (Counted ? number{e.count} : 1) - static_cast<number>(overlap);
    };
    real_.on_gap = [this](auto gap) {
      const auto count = static_cast<number>(gap.count);
      check(gap.first == wire(reached_) && gap.resumes_at == wire(reached_ + count), "a gap is in its place");
      out_ += naive_sequence::gap_text(std::exchange(reached_, reached_ + count), count, gap.reason);
    };
    real_.on_refused = [](const auto& /*event*/, sequence_result /*why*/) { check(false, "there are no strays"); };
  }

  void run(unsigned steps) {
    for (unsigned step = 0; step < steps; ++step) {
      if (step % 200 == 0) spread_ = 1 + dice_.below(static_cast<std::uint64_t>(window_));
      dice_.one_in(calm_) ? other_step() : push();
      compare();
    }
    real_.flush();
    naive_.give_up_to(naive_.known, gap_reason::lost);
    check_equal(out_, naive_.out, "the output");
    check_equal(token::alive, 0U, "the number of living events");
  }

 private:
  Number wire(number n) const { return static_cast<Number>((first_ + static_cast<std::uint64_t>(n)) & mask_); }
  number up_to(number most) { return static_cast<number>(dice_.up_to(static_cast<std::uint64_t>(most))); }

  number pick_number() {
    const number lookback = std::min(window_, number{40});
    if (dice_.one_in(10)) return naive_.next - up_to(lookback);
    if (dice_.one_in(calm_)) return naive_.next;
    if (dice_.one_in(3)) return std::min(naive_.known, naive_.next + window_ - 1);
    const bool may_be_too_far = !timed_ && static_cast<std::uint64_t>(window_) <= mask_ / 2 && dice_.one_in(20);
    return naive_.next + (may_be_too_far ? window_ : static_cast<number>(dice_.below(spread_)));
  }

  void push() {
    const naive_sequence::event e{pick_number(), Counted ? 1 + up_to(std::min(window_ - 1, number{9})) : 1, ++pushed_};
    dice_.note("push", e.first, e.count);
    const sequence_result result = real_.push({wire(e.first), static_cast<std::uint32_t>(e.count), token(e.id)});
    check(is_right(result, e), "the result is right");
    if (result == sequence_result::delivered || result == sequence_result::held) naive_.accept(e);
  }

  bool is_right(sequence_result result, const naive_sequence::event& e) const {
    if (e.first + e.count <= naive_.next) {
      const bool may_be_forgotten = naive_.gaps_since(e) > 64;
      if (result == sequence_result::duplicate) return naive_.was_delivered(e);
      return result == sequence_result::late && (may_be_forgotten || !naive_.was_delivered(e));
    }
    if (e.first <= naive_.next) return result == sequence_result::delivered;
    if (e.first >= naive_.next + window_ || (Counted && std::ssize(naive_.held) >= window_)) {
      return result == sequence_result::too_far;
    }
    if (result == sequence_result::duplicate) return naive_.is_covered(e);
    return result == sequence_result::held && (Counted || !naive_.held.contains(e.first));
  }

  void tick(std::int64_t later) {
    dice_.note("tick", real_.now += later);
    real_.tick();
    if (timed_) naive_.tick(real_.now, max_wait_);
    const auto since = naive_.waiting_since();
    const auto due = real_.buffer.next_tick();
    check(since ? due == seriate::processing_time(std::chrono::milliseconds(*since + max_wait_)) : !due,
          "next_tick is when the first hole expires");
  }

  void other_step() {
    const std::uint64_t roll = dice_.below(100);
    const number target = naive_.next - 2 + up_to(std::min(window_, static_cast<number>(mask_ / 4)));
    dice_.note("step", roll, target);
    if (roll < 40) return tick(up_to(dice_.pick<number>({3, 30, 3000})));
    if (roll < 60) return compare_new_holes();
    if (roll < 70) return compare_holes(real_.buffer.holes(), naive_.holes_from(0));
    if (roll < 75) return real_.buffer.shrink_to_fit();
    if (roll < 80) {
      real_.rebuild();
      return tick(0);
    }
    if (roll < 90) {
      // What an exception has left behind would change which numbers are ahead.
      tick(0);
      if (target < naive_.next - window_) return;
      real_.buffer.expect_through(wire(target));
      naive_.known = std::max(naive_.known, target + 1);
    } else if (roll < 99) {
      real_.insist([&](auto all) { real_.buffer.skip_to(wire(target), all, all, all); });
      naive_.give_up_to(target, gap_reason::skipped);
    } else {
      real_.flush();
      naive_.give_up_to(naive_.known, gap_reason::lost);
    }
  }

  void compare_new_holes() {
    std::vector<seriate::sequence_range<Number>> found;
    real_.insist([&](auto /*all*/) { found = real_.buffer.new_holes(); });
    compare_holes(found, naive_.holes_from(std::exchange(listed_, naive_.known)));
  }

  void compare_holes(const auto& found, const naive_sequence::ranges& expected) const {
    const auto same = [this](const auto& range, std::pair<number, number> hole) {
      return range.first == wire(hole.first) && range.last == wire(hole.second - 1) &&
             static_cast<number>(range.count) == hole.second - hole.first;
    };
    check(std::ranges::equal(found, expected, same), "the holes are the model's");
  }

  /// After an exception the buffer may be behind the model, until its next delivering call.
  void compare() {
    check(naive_.out.starts_with(out_), "the output is the model's");
    check_equal(real_.buffer.stats().pushed, pushed_, "the number pushed");
    check_equal(token::alive, real_.buffer.size(), "the number of living events");
    naive_.out.erase(0, std::exchange(out_, {}).size());
    if (!naive_.out.empty()) return check(real_.buffer.next_tick().has_value(), "a tick is asked for");
    check(real_.buffer.next() == wire(naive_.next), "the next number is the model's");
    if (!Counted) check_equal(real_.buffer.size(), naive_.held.size(), "the size");
  }

  trial& dice_;
  unsigned bits_ = 8 * sizeof(Number) - (dice_.one_in(4) ? 3 : 0);
  std::uint64_t mask_ = ~std::uint64_t{0} >> (64 - bits_);
  std::uint64_t first_ = (dice_.one_in(2) ? mask_ - dice_.below(300) : dice_.up_to(mask_)) & mask_;
  bool timed_ = dice_.one_in(2);
  std::int64_t max_wait_ = dice_.pick<std::int64_t>({0, 20, 500, 50'000});
  std::uint64_t calm_ = dice_.pick<std::uint64_t>({3, 10, 200});
  std::uint64_t spread_ = 1;
  number window_;
  harassed<Number, Counted> real_;
  naive_sequence naive_;
  std::string out_;
  number reached_ = 0, listed_ = 0;
  std::uint32_t pushed_ = 0;
};

template <class Number, bool Counted>
void check_schedules() {
  EXPECT_EQ(first_failure(300, [](trial& dice) { schedule<Number, Counted>(dice, 16).run(150); }), "");
  EXPECT_EQ(first_failure(30, [](trial& dice) { schedule<Number, Counted>(dice, 1500).run(2000); }), "");
  EXPECT_EQ(first_failure(4, [](trial& dice) { schedule<Number, Counted>(dice, 1'000'000'000).run(1500); }), "");
}

TEST(sequence_model, eight_bits) { check_schedules<std::uint8_t, false>(); }
TEST(sequence_model, sixteen_bits) { check_schedules<std::uint16_t, false>(); }
TEST(sequence_model, sixteen_bits_with_counts) { check_schedules<std::uint16_t, true>(); }
TEST(sequence_model, sixty_four_bits) { check_schedules<std::uint64_t, false>(); }

constexpr std::int64_t max_wait = 40;
constexpr std::uint32_t damaged = 1'000'000;

/// A sender leaps now and then, or restarts if it may. The network delays, loses and repeats its events, and adds
/// damaged ones.
struct rough_network {
  struct arrival {
    std::int64_t time;
    std::uint16_t first;
    std::uint32_t id;
  };

  rough_network(trial& dice, std::uint32_t count)
      : spacing(dice.pick<std::int64_t>({1, 10, 100})), restarts(dice.one_in(2)) {
    auto next = static_cast<std::uint16_t>(dice.below(65536));
    for (int run = 0; run < 4; ++run) {
      // Leaps end inside the window, at its edge or beyond it. A restart goes back to before the last run.
      const std::uint64_t leap = dice.pick<std::uint64_t>({0, 900, 4000}) + dice.below(200);
      const std::uint64_t jump = dice.one_in(2) ? leap : 4000 + dice.below(restarts ? 56000 : 27000);
      next = static_cast<std::uint16_t>(next + jump);
      for (int sent = 0; sent < 200; ++sent, next = static_cast<std::uint16_t>(next + count), time += spacing) {
        if (sent > 3 && dice.one_in(30)) continue;
        const auto id = static_cast<std::uint32_t>(sent_at.size());
        sent_at.push_back(time);
        do {
          arrivals.push_back({time + static_cast<std::int64_t>(dice.below(max_wait / 2)), next, id});
        } while (dice.one_in(10));
        if (sent == 150) arrivals.push_back({time, static_cast<std::uint16_t>(next + 2500), damaged});
      }
    }
    std::ranges::sort(arrivals, {}, [](const arrival& each) { return std::pair(each.time, each.id); });
  }

  std::int64_t spacing;
  bool restarts;
  std::int64_t time = 1000;
  std::vector<arrival> arrivals;
  std::vector<std::int64_t> sent_at{0};
};

/// What a user is promised, with no model of how. Each honest event that is delayed by less than the wait must come out
/// once, in order and soon, and nothing else may.
template <bool Counted>
void check_rough_network(trial& dice) {
  constexpr std::uint32_t count = Counted ? 3 : 1;
  const rough_network network(dice, count);
  harassed<std::uint16_t, Counted> real(
      dice, {.window = 1000, .max_wait = std::chrono::milliseconds(max_wait), .follows_restarts = network.restarts});
  std::uint32_t expected = 1;
  real.on_event = [&](const auto& e, std::uint64_t /*overlap*/) {
    check_equal(e.id.value(), expected++, "the next event");
    check(real.now - network.sent_at[e.id.value()] <= 4 * max_wait + network.spacing, "no event waits long");
  };
  real.on_gap = [&](auto gap) { dice.note("gap", gap.first, gap.resumes_at); };
  real.on_refused = [](const auto& e, sequence_result why) {
    check(e.id.value() == damaged || why == sequence_result::duplicate, "it was damaged, or came twice");
  };
  const auto tick_until = [&](std::int64_t end) {
    for (auto due = real.buffer.next_tick(); due; due = real.buffer.next_tick()) {
      const auto at = std::chrono::ceil<std::chrono::milliseconds>(due->time_since_epoch()).count();
      if (at > end) break;
      real.now = std::max<std::int64_t>(real.now, at);
      real.tick();
      if (dice.one_in(10)) real.rebuild();
    }
    real.now = end;
  };
  for (const auto& each : network.arrivals) {
    tick_until(each.time);
    dice.note(each.time, "push", each.first, each.id);
    real.push({each.first, count, token(each.id)});
  }
  tick_until(network.time + 10 * max_wait);
  check_equal(std::size_t{expected}, network.sent_at.size(), "the number delivered");
  check(real.buffer.empty(), "nothing is left");
}

TEST(sequence_promises, a_rough_network_loses_nothing_honest) {
  EXPECT_EQ(first_failure(200, check_rough_network<false>), "");
  EXPECT_EQ(first_failure(50, check_rough_network<true>), "");
}

}  // namespace
}  // namespace model
