// save_file and load_file: the old file stays whole until the new one is.
#include <algorithm>
#include <csignal>
#include <random>
#include <set>

#include <seriate/snapshot.hpp>

#include "lying_server.hpp"
#include "refusal.hpp"

#if __has_include(<sys/resource.h>)
#include <sys/resource.h>
#endif

namespace {

namespace fs = std::filesystem;
using seriate::snapshot_fault;

/// A part that does something while it is being saved, by when several frames are in the file.
struct meanwhile {
  std::function<void()> action = [] {};

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::string filler(1'000'000, '.');
    archive & filler;
    action();
  }
};

class snapshot_file : public testing::Test {
 protected:
  using names = std::set<std::string>;

  snapshot_file() {
    fs::create_directories(folder);
    save(1);
  }
  ~snapshot_file() override { fs::remove_all(folder); }

  void save(int number, const meanwhile& part = {}) const { seriate::save_file(path, number, part); }

  static int load(const fs::path& file) {
    int number = 0;
    meanwhile part;
    seriate::load_file(file, number, part);
    return number;
  }

  [[nodiscard]] names listing() const {
    names found;
    for (const auto& entry : fs::directory_iterator(folder)) found.insert(entry.path().filename().string());
    return found;
  }

  const fs::path folder = fs::temp_directory_path() / ("seriate-snapshot-" + std::to_string(std::random_device()()));
  const fs::path path = folder / "state";
};

TEST_F(snapshot_file, is_replaced_in_one_step) {
  save(2, {[&] { EXPECT_EQ(load(path), 1); }});
  EXPECT_EQ(load(path), 2);
  EXPECT_EQ(listing(), names{"state"});
}

TEST_F(snapshot_file, survives_an_exception_in_the_middle) {
  EXPECT_THROW(save(2, {[] { throw std::range_error("from serialize"); }}), std::range_error);
  EXPECT_EQ(load(path), 1);
  EXPECT_EQ(listing(), names{"state"});
}

TEST_F(snapshot_file, two_writers_at_once_do_not_mix) {
  save(2, {[&] {
         save(3);
         EXPECT_EQ(load(path), 3);
       }});
  EXPECT_EQ(load(path), 2);
  EXPECT_EQ(listing(), names{"state"});
}

TEST_F(snapshot_file, errors_name_the_file_and_the_cause) {
  EXPECT_TRUE(
      refuses([&] { load(folder / "absent"); }, snapshot_fault::io, "absent: the snapshot could not be read: No such"));
  EXPECT_TRUE(refuses([&] { load(folder); }, snapshot_fault::io));
  EXPECT_TRUE(refuses([&] { seriate::save_file(folder / "absent" / "state", 1); }, snapshot_fault::io, "No such"));
  EXPECT_TRUE(refuses([&] { seriate::save_file(folder, 1); }, snapshot_fault::io, "not a regular file"));
  std::ofstream(path, std::ios::app) << '\n';
  EXPECT_TRUE(
      refuses([&] { load(path); }, snapshot_fault::damaged, "state: the snapshot is damaged: other data follows"));
  fs::resize_file(path, 0);
  EXPECT_TRUE(refuses([&] { load(path); }, snapshot_fault::cut_short, "after 0 bytes"));
}

TEST_F(snapshot_file, may_have_a_bare_name) {
  const fs::path before = fs::current_path();
  fs::current_path(folder);
  seriate::save_file("state", 2, meanwhile{});
  fs::current_path(before);
  EXPECT_EQ(load(path), 2);
}

#if __has_include(<sys/resource.h>)

TEST_F(snapshot_file, survives_a_crash_and_reuses_what_it_left) {
  for (int crash = 0; crash < 3; ++crash) {
    EXPECT_EXIT(save(2, {[] { std::raise(SIGKILL); }}), testing::KilledBySignal(SIGKILL), "");
  }
  EXPECT_EQ(load(path), 1);
  EXPECT_EQ(listing(), (names{"state", "state.tmp"}));
  seriate::save_file(path, 3);
  int number = 0;
  seriate::load_file(path, number);
  EXPECT_EQ(number, 3);
  EXPECT_EQ(listing(), names{"state"});
}

TEST_F(snapshot_file, survives_a_full_disk) {
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  for (const rlim_t room : {rlim_t{0}, rlim_t{300'000}, rlim_t{fs::file_size(path) - 1}}) {
    const rlimit tight{room, usual.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const auto result = refuses([&] { save(2); }, snapshot_fault::io, "could not be written: File too large");
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
    EXPECT_TRUE(result);
    EXPECT_EQ(load(path), 1);
    EXPECT_EQ(listing(), names{"state"});
  }
  std::signal(SIGXFSZ, handler);
}

// On SMB a lock bars every other descriptor of the file.
TEST_F(snapshot_file, is_written_through_the_one_descriptor_that_holds_the_lock) {
  if (!fs::exists("/proc/self/fd")) GTEST_SKIP() << "this system does not list a process's descriptors";
  int descriptors = 0;
  save(2, {[&] {
         for (const auto& entry : fs::directory_iterator("/proc/self/fd")) {
           std::error_code closed;
           descriptors += fs::read_symlink(entry, closed).filename() == "state.tmp" ? 1 : 0;
         }
       }});
  EXPECT_EQ(descriptors, 1);
  EXPECT_EQ(load(path), 2);
}

TEST_F(snapshot_file, keeps_its_permissions_and_its_symbolic_link) {
  constexpr auto owners = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(path, owners);
  fs::create_symlink("state", folder / "link");
  seriate::save_file(folder / "link", 2, meanwhile{});
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(load(path), 2);
  EXPECT_EQ(fs::status(path).permissions(), owners);
}

TEST_F(snapshot_file, is_made_where_a_chain_of_links_ends) {
  fs::create_directory(folder / "volume");
  fs::create_symlink("volume/second", folder / "first");
  fs::create_symlink("new", folder / "volume" / "second");
  seriate::save_file(folder / "first", 2, meanwhile{});
  EXPECT_TRUE(fs::is_symlink(folder / "first") && fs::is_symlink(folder / "volume" / "second"));
  EXPECT_EQ(load(folder / "volume" / "new"), 2);
}

TEST_F(snapshot_file, leaves_a_link_alone_that_leads_nowhere) {
  fs::create_symlink("loop", folder / "loop");
  fs::create_symlink("unmounted/state", folder / "link");
  EXPECT_TRUE(refuses([&] { seriate::save_file(folder / "loop", 1); }, snapshot_fault::io, "loop: "));
  EXPECT_TRUE(refuses([&] { seriate::save_file(folder / "link", 1); }, snapshot_fault::io, "No such"));
  EXPECT_TRUE(fs::is_symlink(folder / "loop") && fs::is_symlink(folder / "link"));
}

#ifdef __GLIBC__
TEST_F(snapshot_file, is_saved_though_its_renaming_is_reported_as_failed) {
  lying_server::next_error = ENOENT;
  save(2);
  EXPECT_EQ(lying_server::next_error, 0);
  EXPECT_EQ(load(path), 2);
}
#endif

TEST_F(snapshot_file, does_not_write_through_a_link_that_has_the_temporary_name) {
  std::ofstream(folder / "other") << "precious";
  fs::create_symlink("other", folder / "state.tmp");
  fs::create_hard_link(folder / "other", folder / "state.tmp1");
  save(2);
  EXPECT_EQ(load(path), 2);
  EXPECT_EQ(contents_of(folder / "other"), "precious");
}

#endif

}  // namespace
