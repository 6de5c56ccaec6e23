// Seeded runs on a simulated disk, with a crash or an error at every file operation. Whatever is found afterwards must
// be exactly the state of a checkpoint that was taken, and no older than the last that was said to be finished.
#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "simulated_folder.hpp"
#include "world.hpp"

namespace {

using model::check;
using model::trial;

std::string first_difference(const std::string& found, const std::string& expected) {
  std::istringstream left(found);
  std::istringstream right(expected);
  std::string ours;
  std::string theirs;
  while (std::getline(left, ours) && std::getline(right, theirs) && ours == theirs) {
  }
  return "\n  found    " + ours + "\n  expected " + theirs;
}

/// A process that stirs a world and takes checkpoints of it.
class process {
 public:
  process(std::shared_ptr<simulated_folder> place, std::uint64_t seed)
      : place_(std::move(place)), seed_(seed), dice_(seed, nullptr) {
    seriate::checkpoint_options options;
    if (seed % 2 == 0) options.run_in_background = [this](const auto& job) { jobs_.push_back(job); };
    world_.open({place_, world::small_sizes()}, options);
    states_.push_back(world_.describe());
  }

  simulated_folder& place() { return *place_; }
  [[nodiscard]] unsigned failures() const { return failures_; }
  [[nodiscard]] std::uint64_t finished() { return world_.saver().finished(); }

  void run(unsigned rounds) {
    for (; rounds > 0; --rounds) {
      if (!dice_.one_in(4)) world_.stir(seed_);
      if (dice_.one_in(12)) world_.saver().begin();
      bearing_failures([&] { dice_.one_in(100) ? world_.saver().finish(prepare()) : world_.saver().step(prepare()); });
      for (; !jobs_.empty() && dice_.one_in(3); jobs_.pop_front()) jobs_.front()();
    }
  }

  /// Takes a last checkpoint. A failure before must not stand in its way.
  void finish() {
    world_.saver().begin();
    while (world_.saver().busy()) {
      bearing_failures([&] { world_.saver().finish(prepare()); });
    }
    check(states_.back() == world_.describe(), "the last checkpoint is of the last state");
  }

  void check_recovery(const std::shared_ptr<simulated_folder>& found) {
    world recovered;
    recovered.open({found, world::small_sizes()});
    const std::string state = recovered.describe();
    const auto first = states_.begin() + static_cast<std::ptrdiff_t>(finished());
    const auto end = states_.begin() + static_cast<std::ptrdiff_t>(world_.saver().taken()) + 1;
    if (std::find(first, end, state) != end) return;
    const auto same_age =
        std::find_if(first, end - 1, [&](const auto& each) { return each.starts_with(state.substr(0, 12)); });
    throw model::mismatch("another state was recovered:" + first_difference(state, *same_age));
  }

 private:
  /// It may be called in vain, so the note that it makes is replaced until the checkpoint has been taken.
  std::function<void()> prepare() {
    return [this] {
      if (dice_.one_in(5)) world_.stir(seed_);
      states_.resize(static_cast<std::size_t>(world_.saver().taken()) + 1);
      states_.push_back(world_.describe());
    };
  }

  void bearing_failures(auto call) {
    try {
      call();
    } catch (const seriate::snapshot_error& error) {
      check(error.cause() == seriate::snapshot_fault::io, error.what());
      check(++failures_ < 10'000, "the failures end");
    }
  }

  std::shared_ptr<simulated_folder> place_;
  std::uint64_t seed_;
  trial dice_;
  world world_;
  std::deque<std::function<void()>> jobs_;
  std::vector<std::string> states_;  // At the start, and at each checkpoint.
  unsigned failures_ = 0;
};

/// Failures of the simulation itself must not be taken for the disk's by the writer, which catches everything.
struct verdict {
  std::string fault;

  void note(auto work) {
    try {
      if (fault.empty()) work();
    } catch (const std::exception& error) {
      fault = error.what();
    }
  }

  void pass_on() const { check(fault.empty(), fault.c_str()); }
};

TEST(checkpoint_simulation, survives_a_crash_before_every_file_operation) {
  std::uint64_t crashes = 0;
  const auto run = [&](trial& dice) {
    auto place = std::make_shared<simulated_folder>();
    for (int life = 0; life < 3; ++life) {  // Each goes on from one of the crashes of the one before.
      process living(place, dice.below(1000));
      verdict all;
      std::uint64_t operations = 0;
      living.place().before = [&](const char* /*operation*/) {
        const auto found = dice.one_in(4) ? living.place().after_kill() : living.place().after_power_cut(dice);
        all.note([&] { living.check_recovery(found->after_kill()); });
        if (dice.one_in(std::min<std::uint64_t>(++operations, 30))) place = found;
        return false;
      };
      living.run(150);
      all.pass_on();
      crashes += operations;
    }
  };
  EXPECT_EQ(model::first_failure(2, run), "");
  EXPECT_GT(crashes, 0U);
  RecordProperty("crashes", std::to_string(crashes));
}

TEST(checkpoint_simulation, survives_an_error_in_every_file_operation) {
  std::uint64_t errors = 0;
  const auto run = [&](trial& dice) {
    // The folder has been in use, and has the leftovers of a crash.
    const auto used = std::make_shared<simulated_folder>();
    process first(used, dice.below(1000));
    first.run(150);
    first.finish();
    used->open("checkpoint-000000000999.draft-0", seriate::detail::checkpoint::access::write);

    const std::uint64_t seed = dice.below(1000);
    for (std::uint64_t failing = 0, operations = 1; failing < operations; ++failing, ++errors) {
      const auto place = used->after_kill();
      operations = 0;
      place->before = [&](const char* /*operation*/) { return operations++ == failing; };
      try {
        process living(place, seed);
        verdict all;
        place->before = [&](const char* /*operation*/) {
          if (operations > failing && operations < failing + 12 && dice.one_in(4)) {
            all.note([&] { living.check_recovery(place->after_power_cut(dice)); });
          }
          return operations++ == failing;
        };
        living.run(100);
        living.finish();
        all.pass_on();
        living.check_recovery(place->after_power_cut(dice));
      } catch (const seriate::snapshot_error& error) {
        check(error.cause() == seriate::snapshot_fault::io && operations > failing, error.what());
        check(place->names() == used->names(), "a start that fails changes nothing");
        ++operations;  // There are more than it came to.
      }
    }
  };
  EXPECT_EQ(model::first_failure(1, run), "");
  RecordProperty("errors", std::to_string(errors));
}

TEST(checkpoint_simulation, waits_out_a_disk_that_is_full_at_any_byte) {
  std::uint64_t failures = 0;
  const auto run = [&](trial& dice) {
    const auto place = std::make_shared<simulated_folder>();
    process living(place, dice.below(1000));
    for (int spell = 0; spell < 8; ++spell) {
      place->capacity = place->total_size() + dice.below(12'000);
      living.run(60);
      living.check_recovery(place->after_power_cut(dice));
      place->capacity = UINT64_MAX;
      living.run(static_cast<unsigned>(dice.below(40)));
    }
    living.finish();
    living.check_recovery(place->after_power_cut(dice));
    failures += living.failures();
  };
  EXPECT_EQ(model::first_failure(6, run), "");
  EXPECT_GT(failures, 0U);
}

TEST(checkpoint_simulation, a_world_that_restarts_goes_on_as_one_that_does_not) {
  const auto run = [](trial& dice) {
    const std::uint64_t seed = dice.below(1000);
    const auto place = std::make_shared<simulated_folder>();
    world steady;
    for (int life = 0; life < 20; ++life) {
      world restarting;
      restarting.open({place, world::small_sizes()});
      for (auto left = dice.below(150); left > 0; --left) {
        steady.stir(seed);
        restarting.stir(seed);
        if (dice.one_in(10)) restarting.saver().begin();
        restarting.saver().step();
      }
      restarting.saver().save();
      const std::string found = restarting.describe();
      check(found == steady.describe(), first_difference(found, steady.describe()).c_str());
    }
  };
  EXPECT_EQ(model::first_failure(4, run), "");
}

}  // namespace
