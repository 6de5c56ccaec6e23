// The order in which a loop's stages see its items.
#include <cstddef>
#include <span>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/detail/support/stages.hpp>

namespace {

using seriate::detail::run_in_stages;
using seriate::detail::stage_lead;

TEST(run_in_stages, gives_each_item_to_each_stage_once_and_in_turn) {
  for (std::size_t count = 0; count < 5 * stage_lead; ++count) {
    std::vector<int> stages_passed(count);
    const auto stage = [&](int place) {
      return [place, next = stages_passed.data()](int& passed) mutable {
        return &passed == next++ && (passed += passed == place ? 1 : 100) != 0;
      };
    };
    run_in_stages(std::span(stages_passed), stage(3), stage(0), stage(1), stage(2));
    EXPECT_EQ(stages_passed, std::vector<int>(count, 4));
  }
}

TEST(run_in_stages, stops_when_the_last_stage_says_so) {
  std::vector<int> items(3 * stage_lead);
  std::size_t taken = 0;
  run_in_stages(std::span(items), [&](int /*item*/) { return ++taken < stage_lead; }, [](int /*item*/) {});
  EXPECT_EQ(taken, stage_lead);
}

}  // namespace
