#include "session_schedule.hpp"

#include <algorithm>
#include <array>

#include "steps.hpp"

namespace model {
namespace {

struct proportions {
  std::uint64_t keys;
  unsigned steps;
  std::uint64_t batch;
  moment gap;                 // In steps of the timeline.
  std::size_t usual_holding;  // About how many events are held, which is where capacity should bite.
  std::uint64_t upheaval;     // The odds against a flush, or a leap of time, at each step.
};

proportions draw_proportions(trial& dice, traffic shape) {
  switch (shape) {
    case traffic::few_keys:
      return {dice.pick<std::uint64_t>({1, 2, 4, 40}), 150, 12, 12, 40, 60};
    case traffic::long_keys:
      return {3, 40, 12, 40, 3000, 30};
    case traffic::crowd:
      return {40'000, 24, 9000, 30, 40'000, 1000};
    case traffic::backlog:
      break;
  }
  return {2, 700, 4, 3, 12'000, 5000};
}

class schedule {
 public:
  schedule(trial& dice, const session_case& subject, traffic shape, scarce_memory& memory)
      : dice_(dice),
        shape_(shape),
        sizes_(draw_proportions(dice, shape)),
        time_(dice, subject.highest, moment{sizes_.steps} * (shape == traffic::backlog ? 20 : 4)),
        knobs_(draw_knobs()),
        memory_(memory),
        subject_(subject.make(knobs_, memory)),
        model_(subject_->rules()) {}

  void run() {
    if (shape_ == traffic::backlog) push_backlog();
    if (shape_ == traffic::crowd) push_range(draw_batch(sizes_.keys));
    for (unsigned step = 0; step < sizes_.steps; ++step) {
      take_step();
      compare_counters();
      if (shape_ == traffic::few_keys || dice_.one_in(8)) compare_schedules();
      if (dice_.one_in(sizes_.steps / 3)) compare_contents();
    }
    if (dice_.one_in(4)) return;  // The destructor has work to do too.
    while (model_.size() != 0) deliver({.kind = call_kind::flush});
    compare_counters();
    compare_schedules();
  }

 private:
  knobs draw_knobs() {
    const auto maybe = [&](std::size_t most) { return dice_.one_in(2) ? seriate::no_limit : 1 + dice_.below(most); };
    const bool long_sessions = shape_ == traffic::long_keys && dice_.one_in(2);
    const nanoseconds longest_wait = shape_ == traffic::backlog ? 4000 : 20;
    const std::size_t least = shape_ == traffic::backlog || shape_ == traffic::crowd ? sizes_.usual_holding / 2 : 0;
    const auto bound = [&](std::size_t unit) {
      return plus(maybe(sizes_.usual_holding * unit), least * unit, seriate::no_limit);
    };
    const knobs drawn{.highest = time_.highest(),
                      .gap = dice_.one_in(40) ? time_.highest() / 2 : time_.some_steps(sizes_.gap),
                      .age = dice_.one_in(40) ? time_.highest() / 2 : time_.some_steps(3 * sizes_.gap),
                      .count = 1 + dice_.below(long_sessions ? 2000 : 10),
                      .terminal_odds = static_cast<std::uint32_t>(1 + dice_.below(long_sessions ? 2000 : 12)),
                      .idle = static_cast<nanoseconds>(dice_.up_to(20)),
                      .wait = static_cast<nanoseconds>(dice_.up_to(static_cast<moment>(2 * longest_wait))),
                      .capacity = {.events = bound(1),
                                   .keys = shape_ == traffic::backlog ? seriate::no_limit : maybe(sizes_.keys),
                                   .bytes = bound(100),
                                   .events_per_key = shape_ == traffic::crowd ? maybe(6) : bound(1)}};
    dice_.note("gap", drawn.gap, "age", drawn.age, "count", drawn.count, "terminal odds", drawn.terminal_odds, "idle",
               drawn.idle, "wait", drawn.wait, "capacity", drawn.capacity.events, drawn.capacity.keys,
               drawn.capacity.bytes, drawn.capacity.events_per_key);
    return drawn;
  }

  void take_step() {
    time_.drift(shape_ == traffic::backlog ? 8 : 5);
    if (dice_.one_in(sizes_.upheaval)) return upheave();
    const auto roll = dice_.below(100);
    if (roll < 25) return push_each(draw_batch(shape_ == traffic::crowd ? 500 : 1));
    if (roll < 40) return push_range(draw_batch(dice_.up_to(sizes_.batch)));
    if (roll < 55) return push_burst();
    if (roll < 78) return deliver({.kind = call_kind::advance, .watermark = draw_watermark(), .limit = draw_limit()});
    if (roll < 90) return deliver({.kind = call_kind::tick, .now = draw_now(), .limit = draw_limit()});
    if (roll < 92) return deliver({.kind = call_kind::close, .key = draw_key(), .limit = draw_close_limit()});
    if (roll < 94) return attempt(dice_, memory_, "shrink_to_fit", [&] { subject_->shrink_to_fit(); });
    if (roll < 96) return move();
    if (roll < 97 && shape_ != traffic::backlog) return erase();
    if (roll < 98 && (shape_ != traffic::backlog || dice_.one_in(5))) return change_policy();
    if (shape_ != traffic::backlog || dice_.one_in(5)) restart();
  }

  void upheave() {
    if (dice_.one_in(3)) {
      time_.leap_to(time_.anywhere());
      deliver({.kind = call_kind::advance, .watermark = time_.now(), .limit = draw_limit()});
    } else {
      deliver({.kind = call_kind::flush, .limit = draw_limit()});
    }
  }

  // What to draw

  /// Keys differ in their high bits too, which a poor hash would drop.
  std::uint64_t draw_key() { return dice_.below(sizes_.keys) * 0x1'0000'0001; }

  moment draw_time() {
    if (dice_.one_in(50)) return time_.anywhere();
    if (dice_.one_in(8))
      return time_.beside(minus(model_.watermark(), dice_.pick<moment>({0, knobs_.gap, knobs_.age})));
    return dice_.one_in(3) ? time_.ahead(2 * sizes_.gap) : time_.behind(sizes_.gap);
  }

  records draw_batch(std::size_t size) {
    records batch;
    while (batch.size() < size) batch.push_back({draw_key(), draw_time(), ++last_id_});
    return batch;
  }

  moment draw_watermark() {
    if (dice_.one_in(3)) {
      const auto deadline = model_.earliest_deadline();
      if (deadline && *deadline <= time_.now()) return time_.beside(*deadline);
    }
    return time_.behind(sizes_.gap / 2);
  }

  nanoseconds draw_now() {
    now_ += static_cast<nanoseconds>(dice_.up_to(8));
    return dice_.one_in(20) ? now_ - 10 : now_;
  }

  std::size_t draw_limit() {
    if (shape_ == traffic::backlog && dice_.one_in(2)) return 1;
    return dice_.one_in(3) ? dice_.up_to(sizes_.batch / 3) : seriate::no_limit;
  }

  std::size_t draw_close_limit() { return shape_ == traffic::backlog ? dice_.up_to(3) : draw_limit(); }

  /// One key's events: rising, falling or in no order.
  records draw_run(std::uint64_t key, std::size_t size, moment reach) {
    std::vector<moment> times(size);
    for (moment& time : times) time = time_.ahead(reach);
    const auto order = dice_.below(3);
    if (order != 0) std::ranges::sort(times);
    if (order == 2) std::ranges::reverse(times);
    records run;
    for (const moment time : times) run.push_back({key, time, ++last_id_});
    return run;
  }

  // What to do

  void push_backlog() {
    for (std::uint64_t key = 0; key < sizes_.keys; ++key) push_range(draw_run(key * 0x1'0000'0001, 3000, 9000));
  }

  void push_burst() {
    const std::size_t size =
        shape_ == traffic::long_keys
            ? dice_.pick<std::size_t>({1, 2, 7, 8, 9, 16, 17, 31, 33, 63, 64, 65, 128, 129, 257, 1025, 3000})
            : 1 + dice_.below(9);
    const std::uint64_t key = draw_key();
    const records run =
        draw_run(key, size, dice_.pick<moment>({0, 3, sizes_.gap, shape_ == traffic::backlog ? 9000 : 8 * size}));
    dice_.one_in(2) ? push_range(run) : push_each(run);
  }

  void push_each(const records& events) {
    for (const record& event : events) {
      dice_.note("push", event);
      bool accepted = false;
      if (runs_to_its_end(dice_, memory_, [&] { accepted = subject_->push(event); })) {
        check_equal(accepted, model_.push(event), "accepted");
      } else {
        compare_counters();
      }
    }
  }

  void push_range(const records& events) {
    dice_.note("push_range", events);
    records late;
    const bool whole = runs_to_its_end(dice_, memory_, [&] { subject_->push_range(events, late); });
    const std::size_t offered = whole ? events.size() : subject_->observe().stats.pushed - model_.stats().pushed;
    check_late(events, offered, late, [&](const record& event) { return model_.push(event); });
  }

  response respond(const delivered_session& session, std::uint64_t throw_odds) {
    dice_.note("  got", session);
    const auto expected = model_.offer(session.key);
    check(expected.has_value(), "the delivered key owes a session");
    check_equal(session, *expected, "the session");
    const std::size_t size = session.events.size();
    const response answer{dice_.one_in(6) ? dice_.below(size) : 0, dice_.one_in(2), dice_.one_in(throw_odds)};
    if (answer.keep != 0 || answer.throws)
      dice_.note("  keeps", answer.keep, "takes", answer.takes, "throws", answer.throws);
    if (answer.takes || !answer.throws) model_.remove(session, size - answer.keep);
    return answer;
  }

  void deliver(const call& request) {
    constexpr std::array names{"advance", "tick", "flush", "close"};
    dice_.note(names[static_cast<std::size_t>(request.kind)], "watermark", request.watermark, "now", request.now, "key",
               request.key, "limit", static_cast<std::ptrdiff_t>(request.limit));
    model_.begin(request);
    const std::uint64_t throw_odds = dice_.one_in(6) ? sizes_.batch / 4 + 1 : UINT64_MAX;
    std::size_t count = 0;
    const responder on_session = [&](const delivered_session& session) {
      check(++count <= request.limit, "a call keeps to its limit");
      return respond(session, throw_odds);
    };
    seriate::delivery result;
    // A call may stop before its limit, once it has done its share of the work that delivers nothing.
    const auto call_until_limit = [&] {
      auto rest = request;
      do {
        const seriate::delivery part = subject_->deliver(rest, on_session);
        result = {result.count + part.count, part.more};
        rest.limit -= part.count;
      } while (result.more && request.limit != seriate::no_limit && (rest.limit != 0 || !model_.owes_more()));
    };
    if (!runs_to_its_end(dice_, memory_, call_until_limit)) {
      adopt_evictions();
      return;
    }
    check_equal(result.count, count, "the count");
    check_equal(result.more, model_.owes_more(), "more");
    check(!result.more || count == request.limit, "only its limit stops a call");
    if (request.kind == call_kind::advance && !result.more) {
      const auto next = subject_->observe().next_advance;
      check(!next || *next > model_.watermark(), "next_advance does not ask for the same call again");
    }
  }

  /// An exception may come just before or just after a key is chosen for eviction.
  void adopt_evictions() {
    if (!model_.rules().keeps_recency) return;
    compare_counters();
    for (const visited_key& held : subject_->visit()) model_.set_evicting(held.key, held.evicting);
  }

  void erase() {
    const std::uint64_t key = draw_key();
    dice_.note("erase", key);
    std::size_t count = 0;
    if (runs_to_its_end(dice_, memory_, [&] { count = subject_->erase(key); }))
      check_equal(count, model_.erase(key), "erase()");
  }

  void change_policy() {
    const knobs changed = draw_knobs();
    if (!runs_to_its_end(dice_, memory_, [&] { subject_->set_knobs(changed); })) return;
    knobs_ = changed;
    model_.set_rules(subject_->rules());
  }

  void move() {
    dice_.note("move");
    subject_->move_elsewhere(dice_.one_in(2));
  }

  void restart() {
    dice_.note("restart");
    if (!runs_to_its_end(dice_, memory_, [&] { subject_->restart(); })) return;
    model_.restart();
    now_ = dice_.pick<nanoseconds>({-1000, 0, 1'000'000'000'000'000});
  }

  // What to compare

  void compare_counters() {
    const observation seen = subject_->observe();
    check_equal(seen.size, model_.size(), "size()");
    check_equal(seen.empty, model_.size() == 0, "empty()");
    check_equal(seen.keys, model_.keys().size(), "key_count()");
    check_equal(seen.bytes, model_.bytes(), "bytes()");
    check_equal(seen.watermark, model_.watermark(), "watermark()");
    check(seen.stats == model_.stats(), "stats() are the model's");
    check(token::alive == 0 || token::alive == seen.size, "only held events are alive");
    const std::uint64_t key = draw_key();
    check_equal(subject_->contains(key), model_.keys().contains(key), "contains()");
    check_equal(subject_->events(key).size(), model_.keys().contains(key) ? model_.keys().at(key).events.size() : 0,
                "events()");
  }

  void compare_schedules() {
    const observation seen = subject_->observe();
    if (seen.empty) check(!seen.next_advance && !seen.next_tick, "an empty buffer asks for no call");
    if (const auto deadline = model_.earliest_deadline()) {
      check(seen.next_advance && *seen.next_advance <= std::max(*deadline + 1, model_.watermark()),
            "nothing is due before next_advance()");
    }
    if (const auto timeout = model_.earliest_timeout()) {
      check(seen.next_tick && *seen.next_tick <= *timeout, "nothing is due before next_tick()");
    }
    if (model_.awaits_stamp()) check(seen.next_tick.has_value(), "an arrival asks for a tick");
  }

  void compare_contents() {
    const std::vector<visited_key> visited = subject_->visit();
    check_equal(visited.size(), model_.keys().size(), "the number of keys visited");
    std::uint32_t last_push = 0;
    for (const visited_key& held : visited) {
      const auto& expected = model_.keys().at(held.key);
      records sorted;
      for (const record& event : held.events) insert_sorted(sorted, event, model_.rules().ranked);
      check_equal(sorted, expected.events, "what visit() gives");
      check_equal(held.had_stragglers, expected.had_stragglers, "had_stragglers");
      check(!model_.rules().keeps_recency || last_push < expected.last_push, "visit() goes by recency");
      last_push = expected.last_push;
    }
  }

  trial& dice_;
  traffic shape_;
  proportions sizes_;
  timeline time_;
  knobs knobs_;
  scarce_memory& memory_;
  std::unique_ptr<session_subject> subject_;
  session_model model_;
  std::uint32_t last_id_ = 0;
  nanoseconds now_ = 0;
};

}  // namespace

std::string check_sessions(const session_case& subject, traffic shape, unsigned seeds) {
  return first_failure(seeds, [&](trial& dice) {
    check_for_leaks([&](scarce_memory& memory) { schedule(dice, subject, shape, memory).run(); });
  });
}

}  // namespace model
