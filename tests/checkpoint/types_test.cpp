// Types and lists of parts that change after there are checkpoints, and classes that are exported.
#include <cstdint>
#include <memory>
#include <string>

#include <gtest/gtest.h>

#include <seriate/checkpoint.hpp>

#include "../snapshot/refusal.hpp"
#include "exported.hpp"
#include "simulated_folder.hpp"

namespace {

/// Version 1 has the colour.
template <int Version>
struct mark {
  int time = 0;
  int colour = 0;

  void serialize(auto& archive, unsigned version) {
    archive & time;
    if (version >= 1) archive & colour;
  }
};

}  // namespace

template <int Version>
struct boost::serialization::version<mark<Version>> : boost::mpl::int_<Version> {};

namespace {

using seriate::snapshot_fault;

class checkpoint_types : public testing::Test {
 protected:
  seriate::checkpointer open(const seriate::checkpoint_options& options, auto&... parts) {
    return {seriate::detail::checkpoint::setting{place}, options, parts...};
  }

  const std::shared_ptr<simulated_folder> place = std::make_shared<simulated_folder>();
};

TEST_F(checkpoint_types, of_two_versions_lie_in_one_folder) {
  seriate::row_table<mark<0>> earlier;
  earlier.emplace_back(1, 0);
  open({}, earlier).save();
  {
    seriate::row_table<mark<1>> later;
    seriate::checkpointer saver = open({}, later);
    later.emplace_back(2, 7);
    saver.save();
  }
  seriate::row_table<mark<1>> loaded;
  open({}, loaded);
  ASSERT_EQ(loaded.size(), 2U);
  EXPECT_EQ((std::array{loaded[0].time, loaded[0].colour, loaded[1].time, loaded[1].colour}), (std::array{1, 0, 2, 7}));
  EXPECT_TRUE(refuses([&] { open({}, earlier); }, snapshot_fault::later_version, "version 1 of rows (mark)"));
}

struct point {
  int x = 0;
  void serialize(auto& archive, unsigned /*version*/) { archive & x; }
};

struct wider_point {
  int x = 0;
  int y = 0;
  void serialize(auto& archive, unsigned /*version*/) { archive & x & y; }
};

// No tag ends a row, so the mismatch shows in the next entry, or at the end of the block.
TEST_F(checkpoint_types, with_a_field_more_or_less_are_refused_by_name) {
  const auto check = [&](auto written, auto loading, const std::string& name) {
    for (int count = 1; count <= 40; count += 13) {
      for (const std::string& file : place->names()) place->remove(file);
      while (std::ssize(written) < count) written.emplace_back();
      open({}, written).save();
      EXPECT_TRUE(refuses([&] { open({}, loading); }, snapshot_fault::other_type, "in " + name + ". If its fields"));
    }
  };
  check(seriate::row_table<point>(), seriate::row_table<wider_point>(), "wider_point");
  check(seriate::row_table<wider_point>(), seriate::row_table<point>(), "point");
}

class checkpoint_upgrade : public checkpoint_types {
 protected:
  checkpoint_upgrade() {
    seriate::row_table<int> written;
    for (int row = 0; row < 5000; ++row) written.emplace_back(row);
    open({}, written).save();
  }

  seriate::row_table<int> rows;
  int added = 0;
  int upgrades = 0;
  const seriate::checkpoint_options adding{.upgrade = [this](const auto& /*folder*/) {
    open({}, rows);
    added = ++upgrades;
  }};
};

TEST_F(checkpoint_upgrade, adds_a_part_and_is_repeated_until_a_checkpoint_has_it) {
  EXPECT_TRUE(refuses([&] { open({}, rows, added); }, snapshot_fault::other_type, "the earlier list of parts"));
  const auto names = place->names();
  EXPECT_TRUE(open(adding, rows, added).resumed());
  EXPECT_EQ(place->names(), names);
  rows.clear();
  open(adding, rows, added).save();
  rows.clear();
  added = 0;
  open(adding, rows, added);
  EXPECT_EQ((std::array{upgrades, added}), (std::array{2, 2}));
  ASSERT_EQ(rows.size(), 5000U);
  EXPECT_EQ(rows[4999], 4999);
}

TEST_F(checkpoint_upgrade, converts_a_type_and_leaves_no_earlier_file) {
  const auto names = place->names();
  seriate::row_table<mark<1>> marks;
  const auto convert = [&](const auto& /*folder*/) {
    open({}, rows);
    for (std::size_t row = 0; row < rows.size(); ++row) marks.emplace_back(rows[row], 3);
  };
  open({.upgrade = convert}, marks).save();
  for (const std::string& name : names) EXPECT_THROW(place->contents(name), std::out_of_range);
  marks.clear();
  open({}, marks);
  ASSERT_EQ(marks.size(), 5000U);
  EXPECT_EQ((std::array{marks[4999].time, marks[4999].colour}), (std::array{4999, 3}));
}

TEST_F(checkpoint_upgrade, is_no_answer_to_damage) {
  place->contents("checkpoint-000000000001").back() ^= 1;
  EXPECT_TRUE(refuses([&] { open(adding, rows, added); }, snapshot_fault::damaged));
  EXPECT_EQ(upgrades, 0);
}

// A container of the same type stands beside it, so the linker has two versions of its code to choose from.
TEST_F(checkpoint_types, may_be_exported_in_a_file_that_knows_only_of_snapshots) {
  auto made = std::make_unique<polygon>();
  made->corners.emplace_back(3);
  std::unique_ptr<shape> pointer = std::move(made);
  seriate::row_table<int> beside;
  for (int row = 0; row < 50'000; ++row) beside.emplace_back(row);
  {
    seriate::checkpointer saver = open({}, pointer, beside);
    saver.save();
    const std::uint64_t before = saver.stats().bytes_written;
    saver.save();
    EXPECT_LT(saver.stats().bytes_written - before, 1000U) << "it must still write only what has changed";
  }
  pointer.reset();
  beside.clear();
  open({}, pointer, beside);
  EXPECT_EQ(dynamic_cast<polygon&>(*pointer).corners[0], 3);
  EXPECT_EQ(beside.size(), 50'000U);
}

}  // namespace
