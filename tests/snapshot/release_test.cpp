// What a release has written opens whole: each part tells the story that it told in the program which saved it.
#include <filesystem>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include <seriate/snapshot.hpp>
#if __has_include(<unistd.h>)
#include <seriate/checkpoint.hpp>
#endif

#include "fixtures/parts.hpp"
#include "refusal.hpp"

namespace {

using namespace fixtures;

template <class Part>
void check(const std::string& name, Part part, void (*tell)(std::ostream&, Part&)) try {
  const std::string stem = SERIATE_SOURCE_DIR "/tests/snapshot/fixtures/0.2.0/" + name;
  const auto story = [&] {
    std::ostringstream out;
    tell(out, part);
    part = part.empty_clone();
    return out.str();
  };
  seriate::load_file(stem + ".snapshot", part);
  EXPECT_EQ(story(), contents_of(stem + ".txt")) << "from the snapshot";
#if __has_include(<unistd.h>)
  EXPECT_TRUE(seriate::checkpointer(stem + ".checkpoint", part).resumed());  // Loading changes no file.
  EXPECT_EQ(story(), contents_of(stem + ".txt")) << "from the checkpoint";
#endif
} catch (const seriate::snapshot_error& error) {
  if (error.cause() != seriate::snapshot_fault::other_platform) throw;
  GTEST_SKIP() << "the fixtures are from x86-64 Linux";
}

TEST(release_0_2_0, session_buffer) { check("session_buffer", make_sessions(), tell_buffer); }
TEST(release_0_2_0, fold_buffer) { check("fold_buffer", make_folds(), tell_buffer); }
TEST(release_0_2_0, reorder_buffer) { check("reorder_buffer", make_ordered(), tell_buffer); }
TEST(release_0_2_0, sequence_buffer) { check("sequence_buffer", make_feed(), tell_feed); }
TEST(release_0_2_0, timer_wheel) { check("timer_wheel", make_timers(), tell_timers); }
TEST(release_0_2_0, row_table) { check("row_table", make_rows(), tell_rows); }
TEST(release_0_2_0, watermark) { check("watermark", make_mark(), tell_mark); }
TEST(release_0_2_0, session_stream) { check("session_stream", make_session_stream(), tell_stream); }
TEST(release_0_2_0, fold_stream) { check("fold_stream", make_fold_stream(), tell_stream); }
TEST(release_0_2_0, reorder_stream) { check("reorder_stream", make_ordered_stream(), tell_stream); }

}  // namespace
