// Hostile orders of arrival must cost n log n, not n squared. Work is counted, never timed: each look at an event's
// time, each comparison, each call of a policy and each move.
#include <bit>
#include <cstdint>
#include <random>

#include <gtest/gtest.h>

#include <seriate/seriate.hpp>

namespace {

using seriate::no_limit;
using seriate::push_result;
namespace evict = seriate::evict;

std::uint64_t work = 0;

struct event {
  std::uint64_t key;
  std::int64_t when;
  std::int64_t rank;

  event(std::uint64_t k, std::int64_t t, std::int64_t r = 0) : key(k), when(t), rank(r) {}
  event(event&& other) noexcept : key(other.key), when(other.when), rank(other.rank) { ++work; }

  [[nodiscard]] std::int64_t time() const { return ++work, when; }
};

struct by_rank {
  bool operator()(const event& a, const event& b) const { return ++work, a.rank < b.rank; }
};

struct counting_equal {
  bool operator()(std::uint64_t a, std::uint64_t b) const { return ++work, a == b; }
};

constexpr std::int64_t gap = 10;
constexpr std::int64_t never = std::int64_t{1} << 40;

struct own_rule {
  static std::int64_t deadline(std::int64_t first, std::int64_t last) {
    return ++work, std::min(last + gap, first + never);
  }
  static bool is_last(const event& e) { return ++work, e.rank < 0; }
};

template <class Policy, class Compare>
using sessions = seriate::session_buffer<event, seriate::member<&event::key>, seriate::member<&event::time>, Compare,
                                         Policy, seriate::key_hash, counting_equal>;

struct inactivity {
  static auto make() {
    return sessions<evict::inactivity<std::int64_t>, seriate::arrival_order>(evict::inactivity{gap});
  }
};

/// It cuts these tests' events just as `inactivity` does, with every kind of hook in play.
struct mix {
  static auto make() {
    const evict::any_of policy{own_rule{}, evict::max_age{never}, evict::max_events{std::size_t{1} << 30}};
    return sessions<std::remove_const_t<decltype(policy)>, by_rank>(policy);
  }
};

class cost : public testing::Test {
 protected:
  static constexpr std::int64_t million = 1'000'000;
  static constexpr std::int64_t many = 60'000;
  static constexpr std::int64_t apart = 4 * gap;

  /// Checked at each step, so that a quadratic cost fails before it hangs.
  void allow_n_log_n(std::int64_t n) {
    work = 0;
    budget_ =
        16 * static_cast<std::uint64_t>(n) * static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(n)));
  }

  void charge() const {
    if (work > budget_) throw std::runtime_error("the work has passed 16 n log n");
  }

  void push(auto& buffer, std::int64_t time, std::int64_t rank = 0, std::uint64_t key = 1) const {
    if (buffer.push(event(key, time, rank)) == push_result::late) throw std::runtime_error("an event is late");
    charge();
  }

  void push_backwards(auto& buffer, std::int64_t n, std::int64_t from = 0) const {
    for (std::int64_t i = n; i-- > 0;) push(buffer, from + i * apart);
  }

  /// Takes sessions.
  struct counter {
    std::int64_t calls = 0;
    std::int64_t events = 0;

    void operator()(auto& session) { ++calls, events += std::ssize(session.events()); }
  };

  void advance(auto& buffer, std::int64_t watermark, std::size_t limit = no_limit) {
    buffer.advance(watermark, seen, limit);
    charge();
  }

  std::int64_t draw(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(bound));
  }

  counter seen;

 private:
  std::uint64_t budget_ = 0;
  std::mt19937_64 random_{1};
};

TEST_F(cost, a_million_events_arrive_backwards_and_leave_one_session_at_a_time) {
  auto buffer = inactivity::make();
  allow_n_log_n(million);
  push_backwards(buffer, million);
  for (std::int64_t i = 0; i < million; ++i) {
    advance(buffer, i * apart + gap + 1);
    ASSERT_EQ(seen.calls, i + 1);
  }
  EXPECT_TRUE(buffer.empty());
}

template <class Policy>
class session_cost : public cost {
 protected:
  session_cost() { allow_n_log_n(2 * many); }

  /// Sessions leave one at a time. After each, an event arrives at `time_of(step)`.
  void interleave(auto time_of) {
    push_backwards(buffer, many);
    for (std::int64_t i = 0; i < many; ++i) {
      advance(buffer, i * apart + gap + 1);
      push(buffer, time_of(i));
    }
    EXPECT_GE(seen.calls, many / 2);
    finish(2 * many);
  }

  void finish(std::int64_t pushed) {
    buffer.flush(seen);
    charge();
    EXPECT_EQ(seen.events, pushed);
  }

  decltype(Policy::make()) buffer = Policy::make();
};

using policies = testing::Types<inactivity, mix>;
TYPED_TEST_SUITE(session_cost, policies, );

TYPED_TEST(session_cost, arrivals_at_the_front_of_a_backlog) {
  this->interleave([](std::int64_t i) { return (i + 1) * cost::apart - 1; });
}

TYPED_TEST(session_cost, arrivals_at_the_back_of_a_backlog) {
  this->interleave([](std::int64_t i) { return (cost::many + i) * cost::apart; });
}

TYPED_TEST(session_cost, arrivals_anywhere_in_a_backlog) {
  this->interleave([&](std::int64_t i) { return (i + 1 + this->draw(cost::many - i)) * cost::apart; });
}

TYPED_TEST(session_cost, stragglers_before_a_backlog) {
  this->interleave([](std::int64_t i) { return i * cost::apart + gap; });
}

TYPED_TEST(session_cost, a_session_that_is_always_about_to_end_grows_before_a_backlog) {
  this->push_backwards(this->buffer, cost::many, never / 2);
  for (std::int64_t i = 0; i < cost::many; ++i) {
    this->push(this->buffer, i * gap);
    this->advance(this->buffer, (i + 1) * gap);
  }
  EXPECT_EQ(this->seen.calls, 0);
  this->finish(2 * cost::many);
}

TYPED_TEST(session_cost, a_long_session_has_its_gaps_bridged_just_in_time) {
  for (std::int64_t i = cost::many; i-- > 0;) this->push(this->buffer, 2 * i * gap);
  for (std::int64_t i = 0; i < cost::many; ++i) {
    this->push(this->buffer, (2 * i + 1) * gap);
    this->advance(this->buffer, std::min(2 * i + 3, 2 * cost::many) * gap);
  }
  EXPECT_EQ(this->seen.calls, 0);
  this->finish(2 * cost::many);
}

TYPED_TEST(session_cost, a_long_session_gets_stragglers_all_over) {
  for (std::int64_t i = 0; i < cost::many; ++i) {
    this->push(this->buffer, i * gap);
    this->push(this->buffer, this->draw(i * gap + 1));
    this->advance(this->buffer, (i + 1) * gap);
  }
  EXPECT_EQ(this->seen.calls, 0);
  this->finish(2 * cost::many);
}

TYPED_TEST(session_cost, a_long_session_grows_backwards) {
  for (std::int64_t i = 0; i < cost::many; ++i) {
    this->push(this->buffer, -i * gap);
    this->advance(this->buffer, -never);
  }
  this->finish(cost::many);
  EXPECT_EQ(this->seen.calls, 1);
}

TYPED_TEST(session_cost, limited_calls_alternate_with_arrivals) {
  this->push_backwards(this->buffer, cost::many);
  for (std::int64_t i = 0; i < cost::many; ++i) {
    const auto result =
        i % 2 == 0 ? this->buffer.flush(this->seen, 1) : this->buffer.close(std::uint64_t{1}, this->seen, 1);
    ASSERT_EQ(result.count, 1U);
    this->push(this->buffer, this->draw(2 * cost::many) * cost::apart);
  }
  this->finish(2 * cost::many);
}

TYPED_TEST(session_cost, equal_times_arrive_against_the_compare) {
  for (std::int64_t i = cost::many; i-- > 0;) {
    this->push(this->buffer, 0, i);
    this->advance(this->buffer, gap);
  }
  this->finish(cost::many);
}

TYPED_TEST(session_cost, keys_differ_only_in_their_high_bits) {
  for (std::uint64_t i = 0; i < cost::many; ++i) this->push(this->buffer, 0, 0, i << 44);
  for (std::int64_t i = 0; i < 2 * cost::many; ++i) this->advance(this->buffer, gap + 1, 1);
  EXPECT_EQ(this->seen.calls, cost::many);
}

}  // namespace
