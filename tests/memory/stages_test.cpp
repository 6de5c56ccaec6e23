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
        passed += &passed == next++ && passed == place ? 1 : 100;
      };
    };
    run_in_stages(std::span(stages_passed), stage(3), stage(0), stage(1), stage(2));
    EXPECT_EQ(stages_passed, std::vector<int>(count, 4));
  }
}

}  // namespace
