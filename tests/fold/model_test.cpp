// Seeded random schedules for fold_buffer: against a naive model, and against folding a session_buffer's sessions.
// model/seeded.hpp says how to replay one.
#include <algorithm>
#include <map>
#include <memory_resource>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "fold_model.hpp"
#include "model/policies.hpp"
#include "model/steps.hpp"

namespace model {
namespace {

/// Every kind of hook. A schedule turns most of them off, so that each is also seen alone.
using every_policy =
    policy::any_of<policy::max_age, policy::terminal, policy::inactivity, policy::max_bytes, policy::tapering,
                   policy::window, policy::max_events, policy::idle, policy::max_wait, policy::capacity>;
using pooled = std::pmr::polymorphic_allocator<>;

knobs draw_knobs(trial& dice, timeline& time, std::uint64_t keys) {
  const auto seldom = [&]<class T>(std::type_identity_t<T> on, T off) { return dice.one_in(3) ? on : off; };
  return {.highest = time.highest(),
          .gap = dice.one_in(5) ? time.highest() / 2 : time.some_steps(12),
          .age = seldom(time.some_steps(36), time.highest() / 2),
          .count = seldom(1 + dice.below(10), std::size_t{1} << 20),
          .terminal_odds = seldom(static_cast<std::uint32_t>(1 + dice.below(12)), UINT32_MAX),
          .idle = seldom(static_cast<nanoseconds>(dice.up_to(20)), nanoseconds{1} << 50),
          .wait = seldom(static_cast<nanoseconds>(dice.up_to(40)), nanoseconds{1} << 50),
          .capacity = {.keys = seldom(1 + dice.below(keys), seriate::no_limit)}};
}

template <class Event, class Policy, class Compare>
struct subject {
  using time = typename Event::time_type;
  using times = axis<time>;

  static auto folds(const knobs& settings, scarce_memory& memory) {
    return seriate::make_fold_buffer<Event, records>(seriate::member<&Event::key>{}, seriate::member<&Event::time>{},
                                                     Compare{}, Policy::template make<time>(settings), pooled(&memory));
  }
  using buffer = decltype(folds({}, std::declval<scarce_memory&>()));

  static auto key_of(std::uint64_t key) {
    if constexpr (is_owning<Event>) {
      return name_of(key);
    } else {
      return key;
    }
  }

  static void carry(const buffer& from, buffer& to) {
    to.restore(from.progress());
    from.visit([&](const auto& key, const auto& events, const seriate::key_state& marks, const auto& folded,
                   const records* state) {
      to.restore(key, events_from<Event>(records_of(events)), marks, folded,
                 state != nullptr ? std::optional(*state) : std::nullopt);
    });
  }

  static delivered_session seen(const typename buffer::session_type& session) {
    return {number_of(session.key()), session.reason(), session.had_stragglers(), session.state(), session.forced_by()};
  }
};

template <class Event, class Policy, class Compare>
class schedule : subject<Event, Policy, Compare> {
  using base = subject<Event, Policy, Compare>;
  using times = typename base::times;

 public:
  schedule(trial& dice, scarce_memory& memory, std::uint64_t keys, std::uint64_t burst)
      : dice_(dice),
        memory_(memory),
        keys_(keys),
        burst_(burst),
        time_(dice, times::highest, 600),
        knobs_(draw_knobs(dice, time_, keys)),
        buffer_(base::folds(knobs_, memory)),
        model_(rules()) {
    set_up(buffer_);
  }

  void run() {
    for (int step = 0; step < 150; ++step) take_step(), compare();
    while (!model_.keys().empty() && !dice_.one_in(20)) deliver(call_kind::flush), compare();
  }

 private:
  session_rules rules() const {
    session_rules described;
    described.highest = times::highest;
    described.ranked = std::is_same_v<Compare, by_rank>;
    Policy::describe(knobs_, described);
    return described;
  }

  void take_step() {
    time_.drift(5);
    const auto roll = dice_.below(100);
    if (roll < 30) return push({dice_.below(keys_), dice_.one_in(40) ? time_.anywhere() : time_.behind(8), ++last_id_});
    if (roll < 50) return push_range();
    if (roll < 78) return deliver(call_kind::advance);
    if (roll < 86) return deliver(call_kind::tick);
    if (roll < 88) return deliver(call_kind::close);
    if (roll < 89) return deliver(call_kind::flush);
    if (roll < 91) return erase(dice_.below(keys_));
    if (roll < 94) return attempt(dice_, memory_, "shrink_to_fit", [&] { buffer_.shrink_to_fit(); });
    attempt(dice_, memory_, "restart", [&] { restart(buffer_, &base::carry); });
  }

  void push(const record& event) {
    dice_.note("push", event);
    seriate::push_result result{};
    if (runs_to_its_end(dice_, memory_, [&] { result = buffer_.push(Event::from(event)); }))
      check_equal(result == seriate::push_result::accepted, model_.push(event), "accepted");
  }

  void push_range() {
    records batch;
    const auto reach = dice_.pick<moment>({0, 12, 500});
    for (auto left = dice_.up_to(dice_.one_in(4) ? burst_ : 12); left != 0; --left)
      batch.push_back({dice_.below(keys_), dice_.one_in(8) ? time_.behind(12) : time_.ahead(reach), ++last_id_});
    dice_.note("push_range", batch);
    records late;
    runs_to_its_end(dice_, memory_, [&] {
      buffer_.push_range(events_from<Event>(batch), [&](const Event& event) { late.push_back(record_of(event)); });
    });
    check_late(batch, static_cast<std::size_t>(buffer_.stats().pushed - model_.stats().pushed), late,
               [&](const record& event) { return model_.push(event); });
  }

  void erase(std::uint64_t key) {
    dice_.note("erase", key);
    std::size_t count = 0;
    if (runs_to_its_end(dice_, memory_, [&] { count = buffer_.erase(base::key_of(key)); }))
      check_equal(count, model_.erase(key), "erase()");
  }

  void steer(const record& event, seriate::fold_control<typename base::time>& control) {
    if (dice_.one_in(30)) control.finish();
    if (dice_.one_in(10))
      control.set_deadline(times::time(plus(minus(event.time, 1), time_.some_steps(8), times::highest)));
    if (dice_.one_in(10)) control.clear_deadline();
    steering steered{control.is_finished(), {}};
    if (control.deadline()) steered.deadline = times::moment_of(*control.deadline());
    model_.fold(event.key, steered);
  }

  static std::optional<close_reason> force_of(call_kind kind, std::optional<close_reason> by_policy) {
    if (kind == call_kind::flush) return close_reason::flush;
    return kind == call_kind::close ? close_reason::closed : by_policy;
  }

  void deliver(call_kind kind) {
    const moment watermark = time_.behind(6);
    const std::uint64_t key = dice_.below(keys_);
    const std::size_t limit = dice_.one_in(3) ? static_cast<std::size_t>(dice_.up_to(4)) : seriate::no_limit;
    const std::uint64_t throw_odds = dice_.one_in(6) ? 4 : UINT64_MAX;
    dice_.note("call", static_cast<int>(kind), "watermark", watermark, "key", key, "limit",
               static_cast<std::ptrdiff_t>(limit));
    if (kind == call_kind::advance) model_.advance(watermark);
    // When the policies force a key out is checked against session_buffer, below.
    const bool may_force = kind != call_kind::advance || knobs_.capacity.keys != seriate::no_limit;
    std::size_t calls = 0;
    const auto on_event = [&](const auto& name, records& state, Event& event, auto& control) {
      check_equal(number_of(name), record_of(event).key, "the key");
      model_.expect_event(record_of(event), state, may_force);
      if (dice_.one_in(throw_odds)) throw interruption{};
      state.push_back(record_of(event));
      steer(state.back(), control);
      [[maybe_unused]] const Event moved(std::move(event));
      ++calls;
    };
    const auto on_session = [&](typename base::buffer::session_type& session) {
      const auto forced = may_force ? force_of(kind, session.forced_by()) : std::nullopt;
      model_.expect_session({base::seen(session), times::moment_of(session.first()), times::moment_of(session.last())},
                            forced);
      if (dice_.one_in(throw_odds)) throw interruption{};
      model_.end_session(number_of(session.key()), session.reason());
      ++calls;
    };
    seriate::delivery result;
    if (!runs_to_its_end(dice_, memory_, [&] {
          const seriate::processing_time now{
              std::chrono::nanoseconds(now_ += static_cast<nanoseconds>(dice_.up_to(8)))};
          if (kind == call_kind::advance) result = buffer_.advance(times::time(watermark), on_event, on_session, limit);
          if (kind == call_kind::tick) result = buffer_.tick(now, on_event, on_session, limit);
          if (kind == call_kind::close) result = buffer_.close(base::key_of(key), on_event, on_session, limit);
          if (kind == call_kind::flush) result = buffer_.flush(on_event, on_session, limit);
        })) {
      return;
    }
    check(result.count == calls && calls <= limit, "a call counts its callbacks, and keeps to its limit");
    check(!result.more || limit != seriate::no_limit, "only a limit stops a call");
    if (!result.more) check_all_is_out(kind, key);
  }

  void check_all_is_out(call_kind kind, std::uint64_t key) const {
    if (kind == call_kind::advance)
      check(model_.earliest_deadline().value_or(times::highest) >= model_.watermark(), "nothing is left due");
    if (kind == call_kind::close) check(!model_.keys().contains(key), "a closed key is gone");
    if (kind == call_kind::flush) check(model_.keys().empty(), "a flush leaves nothing");
  }

  void compare() {
    check_equal(buffer_.size(), model_.size(), "size()");
    check_equal(buffer_.key_count(), model_.keys().size(), "key_count()");
    check(buffer_.stats() == model_.stats(), "stats() are the model's");
    check(buffer_.empty() == (buffer_.bytes() == 0), "only an empty buffer has no bytes");
    check(token::alive == 0 || token::alive == buffer_.size(), "only held events are alive");
    const std::uint64_t key = dice_.below(keys_);
    const fold_model::held expected = model_.keys().contains(key) ? model_.keys().at(key) : fold_model::held{};
    check_equal(buffer_.events(base::key_of(key)).size(), expected.waiting.size(), "events()");
    const records* const state = buffer_.state(base::key_of(key));
    check_equal(state != nullptr ? *state : records{}, expected.folded, "state()");
    if (const auto deadline = keys_ < 100 ? model_.earliest_deadline() : std::nullopt) {
      const auto next = buffer_.next_advance();
      check(next && times::moment_of(*next) <= std::max(*deadline + 1, model_.watermark()),
            "nothing is due before next_advance()");
    }
  }

  trial& dice_;
  scarce_memory& memory_;
  std::uint64_t keys_;
  std::uint64_t burst_;
  timeline time_;
  knobs knobs_;
  typename base::buffer buffer_;
  fold_model model_;
  std::uint32_t last_id_ = 0;
  nanoseconds now_ = 0;
};

template <class Event, class Policy, class Compare>
void check_against_the_model() {
  const auto check_seeds = [](unsigned seeds, std::uint64_t keys, std::uint64_t burst) {
    return first_failure(seeds, [&](trial& dice) {
      check_for_leaks([&](scarce_memory& memory) {
        schedule<Event, Policy, Compare>(dice, memory, 1 + dice.below(keys), burst).run();
      });
    });
  };
  EXPECT_EQ(check_seeds(400, 8, 12), "");
  EXPECT_EQ(check_seeds(30, 2, 700), "");
  EXPECT_EQ(check_seeds(4, 20'000, 6000), "");
}

using owning = owning_event<instant>;

TEST(fold_buffer_model, inactivity) {
  check_against_the_model<plain_event<std::int64_t>, policy::inactivity, seriate::arrival_order>();
}
TEST(fold_buffer_model, every_policy) { check_against_the_model<owning, every_policy, by_rank>(); }

template <class Buffer>
void carry_sessions(const Buffer& from, Buffer& to) {
  to.restore(from.progress());
  from.visit([&](const auto& key, const auto& events, const seriate::key_state& marks) {
    to.restore(key, events_from<owning>(records_of(events)), marks);
  });
}

/// Both get the same pushes, none of them behind the watermark. Either all their calls are in step, or no policy
/// depends on when calls come, and the fold_buffer is advanced less often.
void compare_with_sessions(trial& dice, scarce_memory& memory) {
  using both = subject<owning, every_policy, by_rank>;
  using times = both::times;
  timeline time(dice, times::highest, 2000);
  const std::uint64_t keys = 1 + dice.below(12);
  knobs settings = draw_knobs(dice, time, keys);
  const bool in_step = dice.one_in(2);
  if (!in_step) settings.capacity = {};
  auto folds = both::folds(settings, memory);
  auto sessions = seriate::make_session_buffer<owning>(&owning::key, &owning::time, by_rank{}, folds.eviction());

  std::map<std::uint64_t, std::vector<delivered_session>> expected;
  std::map<std::uint64_t, std::vector<delivered_session>> folded;
  const auto collect = [&](auto& session) {
    expected[number_of(session.key())].push_back(
        {number_of(session.key()), session.reason(), false, records_of(session.events()), session.forced_by()});
  };
  const auto on_event = [](const auto& /*key*/, records& state, const owning& event) {
    state.push_back(record_of(event));
  };
  const auto on_session = [&](auto& session) { folded[number_of(session.key())].push_back(both::seen(session)); };

  moment watermark = 0;
  for (std::uint32_t id = 1; id < 400; ++id) {
    time.drift(3);
    const record event{dice.below(keys), std::max(watermark, time.behind(10)), id};
    check(sessions.push(owning::from(event)) == folds.push(owning::from(event)), "neither finds an event late");
    if (dice.one_in(40)) restart(folds, &both::carry), restart(sessions, &carry_sessions<decltype(sessions)>);
    if (dice.one_in(3)) continue;
    watermark = std::max(watermark, minus(time.now(), time.steps(10)));
    sessions.advance(times::time(watermark), collect);
    if (in_step || dice.one_in(20)) folds.advance(times::time(watermark), on_event, on_session);
    if (!in_step || dice.one_in(2)) continue;
    const seriate::processing_time now{std::chrono::nanoseconds(id)};
    sessions.tick(now, collect);
    folds.tick(now, on_event, on_session);
  }
  folds.advance(times::time(watermark), on_event, on_session);
  sessions.advance(times::time(watermark), collect);
  sessions.flush(collect);
  folds.flush(on_event, on_session);
  for (const auto& [key, all] : expected) {
    for (std::size_t i = 0; i < all.size(); ++i) check_equal(folded[key].at(i), all[i], "a folded session");
  }
  check(folded == expected, "there are no other sessions");
}

TEST(fold_buffer_model, has_the_sessions_of_a_session_buffer) {
  EXPECT_EQ(first_failure(500,
                          [](trial& dice) {
                            check_for_leaks([&](scarce_memory& memory) { compare_with_sessions(dice, memory); });
                          }),
            "");
}

}  // namespace
}  // namespace model
