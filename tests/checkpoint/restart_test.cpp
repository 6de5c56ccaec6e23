// Parts of different kinds in one folder: a program that restarts again and again delivers what one that never stops
// does.
#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <tuple>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/checkpoint.hpp>
#include <seriate/seriate.hpp>

#include "simulated_folder.hpp"

namespace {

struct payment {
  std::uint32_t number = 0;
  std::int64_t user = 0;
  std::int64_t time = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & number & user & time; }
};

using totals_by_user = std::vector<std::array<std::int64_t, 2>>;

auto make_feed() { return seriate::make_sequence_buffer<payment>(&payment::number, {.first = 0}); }

auto make_totals() {
  const seriate::evict::inactivity<std::int64_t> gap{100};
  return seriate::stream{seriate::make_fold_buffer<payment, std::int64_t>(&payment::user, &payment::time, gap),
                         {.max_delay = 20}};
}

/// Payments are put in order by number, and each user's are then folded in the order of their times.
struct ledger {
  decltype(make_feed()) feed = make_feed();
  decltype(make_totals()) totals = make_totals();
  seriate::watermark<std::int64_t> mark{{.max_delay = 20}};

  static void fold(std::int64_t /*user*/, std::int64_t& total, const payment& paid) {
    total = total * 3 % 1'000'003 + paid.number;
  }

  static auto note_in(totals_by_user& out) {
    return [&out](auto& session) { out.push_back({session.key(), session.state()}); };
  }

  void run(std::uint32_t from, std::uint32_t to, totals_by_user& out) {
    const auto in_order = [&](auto payments) {
      for (const payment& paid : payments) {
        mark.observe(paid.time);
        EXPECT_EQ(totals.push(paid, &fold, note_in(out)), seriate::push_result::accepted);
      }
    };
    for (std::uint32_t place = from; place < to; ++place) {
      const std::uint32_t number = place ^ 7U;
      std::ignore = feed.push({number, number / 4 + number % 3, number - std::int64_t{number % 11}}, in_order);
    }
  }

  totals_by_user end(totals_by_user out) {
    totals.flush(&fold, note_in(out));
    std::ranges::sort(out);
    return out;
  }
};

TEST(checkpoint, restores_a_sequence_buffer_a_folding_stream_and_a_watermark_together) {
  constexpr std::uint32_t life = 301;
  const auto place = std::make_shared<simulated_folder>();
  ledger steady;
  totals_by_user expected;
  totals_by_user found;
  for (std::uint32_t start = 0; start <= 8 * life; start += life) {
    ledger restarted;
    seriate::checkpointer saver(seriate::detail::checkpoint::setting{place}, {}, restarted.feed, restarted.totals,
                                restarted.mark);
    ASSERT_EQ(restarted.feed.size(), steady.feed.size());
    ASSERT_EQ(restarted.mark.value(), steady.mark.value());
    if (start == 8 * life) {
      EXPECT_GT(found.size(), 500U);
      EXPECT_EQ(restarted.end(found), steady.end(expected));
      return;
    }
    steady.run(start, start + life, expected);
    restarted.run(start, start + 100, found);
    saver.save();
    restarted.run(start + 100, start + life, found);
    saver.save();
  }
}

}  // namespace
