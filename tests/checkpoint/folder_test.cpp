// What a checkpointer makes of the files that it finds: damaged ones, old ones, another owner's, and those of a process
// that was really killed.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <string>
#include <thread>

#include <gtest/gtest.h>

#include "../snapshot/lying_server.hpp"
#include "../snapshot/refusal.hpp"
#include "simulated_folder.hpp"
#include "world.hpp"

namespace {

namespace fs = std::filesystem;
namespace disk = seriate::detail::checkpoint;
using model::check;
using model::trial;
using seriate::snapshot_fault;

/// Stirs, with some checkpoints on the way and one at the end.
void live(world& living, unsigned rounds, std::uint64_t seed = 7) {
  for (unsigned round = 1; round <= rounds; ++round) {
    living.stir(seed);
    if (round % 20 == 0 || round == rounds) living.saver().save();
  }
}

std::string state_in(const std::shared_ptr<disk::folder>& place) {
  world found;
  found.open({place, world::small_sizes()});
  return found.describe();
}

class checkpoint_files : public testing::Test {
 protected:
  checkpoint_files() {
    first.open({place, world::small_sizes()});
    live(first, 100);
  }

  const std::shared_ptr<simulated_folder> place = std::make_shared<simulated_folder>();
  world first;
};

TEST_F(checkpoint_files, damage_is_refused_unless_nothing_needs_those_bytes) {
  const std::string empty = world().describe();
  unsigned refused = 0;
  for (const std::string& name : place->names()) {
    const bool is_head = name.find('.') == std::string::npos;
    const std::size_t stride = is_head ? 29 : 331;
    for (std::size_t at = 0; at < place->contents(name).size(); at += at < 64 ? 1 : stride) {
      place->contents(name)[at] ^= 0x10;
      world found;
      try {
        found.open({place, world::small_sizes()});
        ASSERT_FALSE(is_head) << at;
        ASSERT_EQ(found.describe(), first.describe()) << name << ' ' << at;
      } catch (const seriate::snapshot_error& error) {
        ASSERT_NE(error.cause(), snapshot_fault::io) << error.what();
        ASSERT_EQ(found.describe(), empty) << "a refusal changed the parts";
        ++refused;
      }
      place->contents(name)[at] ^= 0x10;
    }
  }
  EXPECT_GT(refused, 100U);
}

TEST_F(checkpoint_files, a_file_that_is_short_missing_or_exchanged_is_refused_by_name) {
  const std::vector<std::string> names = place->names();
  ASSERT_GE(names.size(), 3U);
  for (const std::string& name : names) {
    if (name.ends_with(".finished")) continue;  // It is empty.
    const auto copy = place->after_kill();
    copy->contents(name).pop_back();
    EXPECT_TRUE(refuses([&] { state_in(copy); }, snapshot_fault::cut_short, name));
  }
  const auto copy = place->after_kill();
  copy->contents(names[0]) = copy->contents(names[1]) + copy->contents(names[0]);
  EXPECT_TRUE(refuses([&] { state_in(copy); }, snapshot_fault::damaged, "the checkpoint is damaged: " + names[0]));
  copy->remove(names[0]);
  EXPECT_TRUE(refuses([&] { state_in(copy); }, snapshot_fault::io, names[0] + ": No such file"));
}

// The owner stops as soon as it has been told that a checkpoint is finished, and has not removed the one before yet.
TEST_F(checkpoint_files, a_lost_head_is_refused_and_no_earlier_state_is_taken_for_it) {
  first.stir(7);
  for (first.saver().begin(); first.saver().busy();) first.saver().step();
  const std::string head = disk::head_name(first.saver().finished());
  ASSERT_NO_THROW(place->contents(disk::head_name(first.saver().finished() - 1)));
  for (trial dice(1, nullptr); const bool is_tidy : {false, true}) {
    if (is_tidy) first.saver().finish();
    for (int cut = 0; cut < 8; ++cut) {
      const auto found = place->after_power_cut(dice);
      found->remove(head);
      EXPECT_TRUE(refuses([&] { state_in(found); }, snapshot_fault::io, head + ": No such file"));
    }
  }
}

// So are the folders of 0.2.0, and those whose owner died just after it had made the head.
TEST_F(checkpoint_files, without_a_receipt_get_one_and_until_then_their_data_files_show_a_lost_head) {
  const auto names = place->names();
  place->remove(disk::receipt_name(first.saver().finished()));
  const auto headless = place->after_kill();
  headless->remove(disk::head_name(first.saver().finished()));
  EXPECT_TRUE(refuses([&] { state_in(headless); }, snapshot_fault::io, "No such file"));

  world second;
  second.open({place, world::small_sizes()});
  second.saver().step();
  EXPECT_EQ(place->names(), names);
}

TEST_F(checkpoint_files, other_parts_are_refused) {
  int number = 5;
  EXPECT_TRUE(refuses([&] { seriate::checkpointer(world::setting{place}, {}, number); }, snapshot_fault::other_type));
  EXPECT_EQ(number, 5);
}

TEST_F(checkpoint_files, merely_loading_changes_no_file) {
  place->open("checkpoint-000000000006.data-0", disk::access::write);
  const auto names = place->names();
  world second;
  second.open({place, world::small_sizes()});
  second.saver().step();
  second.saver().finish();
  EXPECT_EQ(place->names(), names);
}

TEST_F(checkpoint_files, what_the_last_one_replaced_goes_though_its_owner_died_and_the_next_writes_nothing) {
  const auto needed = place->names();
  for (const char* name :
       {"checkpoint-000000000004", "checkpoint-000000000004.data-0", "checkpoint-000000000005.draft-0"}) {
    place->open(name, disk::access::write);
  }
  world second;
  second.open({place, world::small_sizes()});
  second.saver().finish();
  EXPECT_EQ(place->names(), needed);
  EXPECT_EQ(state_in(place), first.describe());
}

TEST_F(checkpoint_files, what_a_crash_left_goes_before_anything_is_written_and_other_files_stay) {
  for (const char* name : {"checkpoint-000000000006.data-0", "checkpoint-000000000006.bak", "notes"}) {
    place->open(name, disk::access::write);
  }
  place->contents("checkpoint-000000000006.data-0").resize(1'000'000);
  place->capacity = place->total_size() + 5000;
  world second;
  second.open({place, world::small_sizes()});
  live(second, 100);
  EXPECT_EQ(state_in(place), second.describe());
  EXPECT_LT(place->total_size(), 1'000'000U);
  EXPECT_NO_THROW(place->contents("checkpoint-000000000006.bak"));
  EXPECT_NO_THROW(place->contents("notes"));
}

// The first owner freezes before each of its file operations in turn. Meanwhile a second loads the folder and takes
// some checkpoints, or none yet.
TEST(checkpoint_owners, only_one_goes_on_and_the_other_does_no_harm) {
  for (const unsigned rounds_while_frozen : {0U, 1U, 41U}) {
    bool froze = true;
    for (unsigned frozen_at = 0; froze; ++frozen_at) {
      SCOPED_TRACE(testing::Message() << "frozen at " << frozen_at << " for " << rounds_while_frozen);
      const auto place = std::make_shared<simulated_folder>();
      world old;
      world young;
      old.open({place, world::small_sizes()});
      live(old, 20);
      unsigned operations = 0;
      place->before = [&](const char* /*operation*/) {
        if (operations++ != frozen_at) return false;
        young.open({place, world::small_sizes()});
        live(young, rounds_while_frozen, 8);
        return false;
      };
      const auto goes_on = [](world& owner, std::uint64_t seed) {
        return !refuses([&] { live(owner, 10, seed); }, snapshot_fault::superseded, "another owner");
      };
      const bool old_went_on = goes_on(old, 7);
      place->before = [](const char* /*operation*/) { return false; };
      if (froze = operations > frozen_at; !froze) break;

      const bool young_goes_on = goes_on(young, 8);
      const bool old_goes_on = goes_on(old, 7);
      ASSERT_NE(young_goes_on, old_goes_on);
      ASSERT_TRUE(young_goes_on || (old_went_on && rounds_while_frozen == 0));
      ASSERT_EQ(state_in(place), (young_goes_on ? young : old).describe());
    }
  }
}

TEST_F(checkpoint_files, can_be_loaded_while_their_owner_replaces_them) {
  for (unsigned overtaken_at = 0; overtaken_at < 12; ++overtaken_at) {
    const std::string before = first.describe();
    unsigned operations = 0;
    place->before = [&](const char* /*operation*/) {
      if (operations++ == overtaken_at) live(first, 60);
      return false;
    };
    const std::string found = state_in(place);
    EXPECT_TRUE(found == before || found == first.describe()) << overtaken_at;
  }
}

class checkpoint_folder : public testing::Test {
 protected:
  ~checkpoint_folder() override { fs::remove_all(root); }

  [[nodiscard]] std::shared_ptr<disk::folder> place() const { return std::make_shared<disk::posix_folder>(path); }

  const fs::path root = fs::temp_directory_path() / ("seriate-checkpoint-" + std::to_string(disk::random_id()));
  const fs::path path = root / "not" / "made" / "yet" / "";
};

// SERIATE_WRITE_FIXTURE=1 makes it anew, for a new version of the format. The released ones never change.
TEST_F(checkpoint_folder, of_version_1_loads_and_is_continued) {
  const fs::path fixture = fs::path(SERIATE_SOURCE_DIR) / "tests" / "checkpoint" / "fixtures" / "version-1";
  const fs::path expected = fixture.string() + ".txt";
  if (std::getenv("SERIATE_WRITE_FIXTURE") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
    fs::remove_all(fixture);
    world made;
    made.open({std::make_shared<disk::posix_folder>(fixture), world::small_sizes()});
    live(made, 200);
    std::ofstream(expected) << made.describe();
  }
  fs::create_directories(path);
  fs::copy(fixture, path);
  world found;
  try {
    found.open({place(), world::small_sizes()});
  } catch (const seriate::snapshot_error& error) {
    if (error.cause() == snapshot_fault::other_platform) GTEST_SKIP() << error.what();
    throw;
  }
  EXPECT_EQ(found.describe(), contents_of(expected));
  live(found, 30);
  EXPECT_EQ(state_in(place()), found.describe());
}

TEST_F(checkpoint_folder, with_a_plain_snapshot_is_loaded_by_the_caller) {
  fs::create_directories(path);
  const fs::path old = path / "checkpoint-000000000042";
  seriate::save_file(old, 7);
  int number = 0;
  EXPECT_TRUE(refuses([&] { seriate::checkpointer(path, number); }, snapshot_fault::other_type, "a plain snapshot"));

  seriate::checkpointer saver(path, {.load_snapshot = [&](const fs::path& file) { seriate::load_file(file, number); }},
                              number);
  EXPECT_TRUE(saver.resumed());
  EXPECT_EQ(number++, 7);
  saver.save();
  EXPECT_FALSE(fs::exists(old));
  EXPECT_TRUE(fs::exists(path / "checkpoint-000000000043"));
  int loaded = 0;
  EXPECT_TRUE(seriate::checkpointer(path, loaded).resumed());
  EXPECT_EQ(loaded, 8);
}

TEST_F(checkpoint_folder, is_made_where_a_link_ends) {
  fs::create_directories(root);
  fs::create_directory_symlink("volume/state", root / "link");
  int number = 0;
  seriate::checkpointer(root / "link" / "inner", number).save();
  EXPECT_TRUE(fs::is_symlink(root / "link"));
  EXPECT_TRUE(seriate::checkpointer(root / "volume" / "state" / "inner", number).resumed());
}

#ifdef __GLIBC__
TEST_F(checkpoint_folder, stays_its_owners_though_a_link_is_reported_as_failed) {
  int number = 0;
  seriate::checkpointer saver(path, number);
  for (const int error : {EEXIST, EIO, ETIMEDOUT}) {
    number = lying_server::next_error = error;
    saver.save();
    EXPECT_EQ(lying_server::next_error, 0);
    int loaded = 0;
    seriate::checkpointer rival(path, loaded);
    EXPECT_EQ(loaded, error);
  }
}
#endif

// The two heads have the same bytes, so only the files' identity tells them apart.
TEST_F(checkpoint_folder, has_one_owner_though_two_save_the_same) {
  int number = 0;
  seriate::checkpointer winner(path, number);
  seriate::checkpointer loser(path, number);
  winner.save();
  EXPECT_TRUE(refuses([&] { loser.save(); }, snapshot_fault::superseded));
}

TEST_F(checkpoint_folder, that_is_a_file_is_refused) {
  fs::create_directories(root);
  std::ofstream(root / "file") << "text";
  int number = 0;
  EXPECT_TRUE(refuses([&] { seriate::checkpointer(root / "file", number); }, snapshot_fault::io, "Not a directory"));
}

TEST_F(checkpoint_folder, on_a_full_disk_keeps_the_last_checkpoint_and_goes_on_later) {
  world living;
  living.open({place(), {}});
  live(living, 20);
  const std::string finished = living.describe();
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  const rlimit tight{static_cast<rlim_t>(living.saver().stats().folder_bytes + 1000), usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const auto result = refuses([&] { live(living, 20); }, snapshot_fault::io, "File too large");
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(result);
  EXPECT_EQ(state_in(place()), finished);
  living.saver().finish();
  EXPECT_EQ(state_in(place()), living.describe());
}

/// What a process tells the one that is going to kill it.
struct lifeline {
  static constexpr std::size_t longest_life = 20'000;

  std::atomic<std::uint32_t> rounds;
  std::atomic<std::uint32_t> finished_age;
  std::array<std::atomic<bool>, longest_life> taken_at_age;
};

[[noreturn]] void live_until_killed(const std::shared_ptr<disk::folder>& place, std::uint64_t seed, bool has_thread,
                                    lifeline& line) try {
  std::future<void> job;
  seriate::checkpoint_options options;
  if (has_thread) options.run_in_background = [&](auto work) { job = std::async(std::launch::async, work); };
  world living;
  living.open({place, world::small_sizes()}, options);
  std::vector<std::uint64_t> ages{living.age()};
  for (; living.age() + 1 < lifeline::longest_life; ++line.rounds) {
    living.stir(seed);
    if (living.age() % 8 == 0) living.saver().begin();
    if (living.saver().step([&] { line.taken_at_age[static_cast<std::size_t>(living.age())] = true; })) {
      ages.push_back(living.age());
    }
    line.finished_age = static_cast<std::uint32_t>(ages[static_cast<std::size_t>(living.saver().finished())]);
    if (living.saver().taken() > living.saver().finished() + 1)
      std::this_thread::sleep_for(std::chrono::microseconds(300));
  }
  std::raise(SIGKILL);
  std::abort();
} catch (...) {
  std::_Exit(1);
}

// 100 kills. SERIATE_SEEDS=10 makes them 1,000.
TEST_F(checkpoint_folder, has_a_finished_checkpoint_whenever_its_process_is_killed) {
  void* const shared = mmap(nullptr, sizeof(lifeline), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(shared, MAP_FAILED);
  std::uint64_t ages = 0;
  const auto run = [&](trial& dice) {
    fs::remove_all(root);
    lifeline& line = *new (shared) lifeline{};
    line.taken_at_age[0] = true;
    const std::uint64_t seed = dice.below(1000);
    world steady;
    for (int kills = 0; kills < 20; ++kills) {
      line.rounds = 0;
      const pid_t child = fork();
      check(child >= 0, "a process can be started");
      if (child == 0) live_until_killed(place(), seed, kills % 2 == 0, line);
      int status = 0;
      bool has_ended = false;
      for (const auto rounds = dice.below(80); line.rounds < rounds && !has_ended;) {
        std::this_thread::sleep_for(std::chrono::microseconds(200));
        has_ended = waitpid(child, &status, WNOHANG) != 0;
      }
      if (!has_ended) {
        std::this_thread::sleep_for(std::chrono::microseconds(dice.below(3000)));
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
      }
      check(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL, "the process ran until it was killed");

      world found;
      found.open({place(), world::small_sizes()});
      check(found.age() >= line.finished_age, "no finished checkpoint is lost");
      check(line.taken_at_age[static_cast<std::size_t>(found.age())], "a checkpoint was taken at that age");
      while (steady.age() < found.age()) steady.stir(seed);
      check(found.describe() == steady.describe(), "the state is that of a process that was never killed");
    }
    ages += steady.age();
  };
  EXPECT_EQ(model::first_failure(5, run), "");
  munmap(shared, sizeof(lifeline));
  EXPECT_GT(ages, 0U);
  RecordProperty("ages", std::to_string(ages));
}

}  // namespace
