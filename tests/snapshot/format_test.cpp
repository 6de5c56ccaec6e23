// The format as a promise: old snapshots load, and whatever is cut short, damaged or foreign is refused with its cause.
#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "envelope.hpp"
#include "fuzz_loader.hpp"
#include "refusal.hpp"
#include "sample.hpp"

namespace {

std::size_t largest_allocation = SIZE_MAX;

}  // namespace

// Replaced so that a test can forbid large allocations.
// NOLINTBEGIN(misc-new-delete-overloads)
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return size <= largest_allocation ? std::malloc(std::max<std::size_t>(size, 1)) : nullptr;
}
void* operator new(std::size_t size) {
  if (void* const memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
SERIATE_NOINLINE void operator delete(void* memory) noexcept { std::free(memory); }
SERIATE_NOINLINE void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
// NOLINTEND(misc-new-delete-overloads)

namespace {

using seriate::snapshot_fault;

const std::filesystem::path folder = std::filesystem::path(SERIATE_SOURCE_DIR) / "tests" / "snapshot";

class snapshot_format : public testing::Test {
 protected:
  snapshot_format() { largest_allocation = std::size_t{1} << 20; }
  ~snapshot_format() override { largest_allocation = SIZE_MAX; }

  /// The target has a state of its own, which no refusal may touch.
  testing::AssertionResult refused(const std::string& input, snapshot_fault cause, const std::string& words = "") {
    auto result = refuses([&] { target_.load(input); }, cause, words);
    return target_.saved() == snapshot ? result : testing::AssertionFailure() << "the target has changed";
  }

  static std::string story_of(const std::string& input) {
    sample::state loaded;
    loaded.load(input);
    return loaded.play_out();
  }

  static void fuzz(const std::string& input) {
    EXPECT_EQ(LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size()), 0);
  }

  const std::string snapshot = sample::state::filled().saved();
  const std::string of_nothing = sample::state().saved();
  envelope::contents contents = envelope::contents::of(snapshot);

 private:
  sample::state target_ = sample::state::filled();
};

TEST_F(snapshot_format, a_loaded_state_behaves_as_the_saved_one_would_have) {
  EXPECT_EQ(story_of(snapshot), sample::story);
}

TEST_F(snapshot_format, loading_replaces_what_the_parts_held) {
  auto target = sample::state::filled();
  target.load(of_nothing);
  EXPECT_EQ(target.play_out(), sample::state().play_out());
}

TEST_F(snapshot_format, is_as_documented) {
  EXPECT_EQ(contents.preamble.substr(0, 12), std::string("\x89seriate\1\0\0\0", 12));
  EXPECT_EQ(contents.sealed(), snapshot);
  for (const std::size_t frame_size : {1U, 7U, 100U}) EXPECT_EQ(story_of(contents.sealed(frame_size)), sample::story);
}

TEST_F(snapshot_format, version_1_loads) {
  const std::string fixture = contents_of(folder / "fixtures" / "version-1.snapshot");
  if (fixture.substr(16, 8) != snapshot.substr(16, 8)) GTEST_SKIP() << "the fixture is from x86-64 Linux";
  EXPECT_EQ(story_of(fixture), sample::story);
}

TEST_F(snapshot_format, version_1_loads_from_text_and_xml_archives) {
  for (const auto& [kind, name] :
       {std::pair(sample::format::text, "version-1.txt"), {sample::format::xml, "version-1.xml"}}) {
    sample::state loaded;
    loaded.unarchive(kind, contents_of(folder / "fixtures" / name));
    EXPECT_EQ(loaded.play_out(), sample::story);
  }
}

TEST_F(snapshot_format, every_part_goes_into_boosts_own_archives) {
  for (const auto kind : {sample::format::binary, sample::format::text, sample::format::xml}) {
    sample::state loaded;
    loaded.unarchive(kind, sample::state::filled().archived(kind));
    EXPECT_EQ(loaded.play_out(), sample::story);
  }
}

TEST_F(snapshot_format, every_truncation_is_refused) {
  const std::string framed = contents.sealed(200);
  for (std::size_t size = 0; size < framed.size(); ++size) {
    ASSERT_TRUE(refused(framed.substr(0, size), snapshot_fault::cut_short, "after " + std::to_string(size) + " bytes"));
  }
}

TEST_F(snapshot_format, a_change_of_any_byte_is_refused) {
  const std::string framed = contents.sealed(200);
  for (std::size_t at = 0; at < framed.size(); ++at) {
    for (const int bits : {0x01, 0x80, 0xff}) {
      std::string changed = framed;
      changed[at] = static_cast<char>(changed[at] ^ bits);
      ASSERT_TRUE(refused(changed, at < 8 ? snapshot_fault::not_a_snapshot : snapshot_fault::damaged)) << "byte " << at;
    }
  }
}

TEST_F(snapshot_format, frames_cannot_be_lost_repeated_or_taken_from_another_snapshot) {
  constexpr std::size_t frame = 8 + 100 + 8;
  constexpr std::size_t third = envelope::preamble_size + 2 * frame;
  const std::string framed = contents.sealed(100);
  EXPECT_TRUE(refused(framed.substr(0, third) + framed.substr(third + frame), snapshot_fault::damaged, "byte 264"));
  EXPECT_TRUE(refused(framed.substr(0, third) + framed.substr(third - frame), snapshot_fault::damaged, "checksum"));
  const std::string other = envelope::contents::of(of_nothing).sealed(100);
  EXPECT_TRUE(refused(other.substr(0, third + frame) + framed.substr(third + frame), snapshot_fault::damaged));
}

TEST_F(snapshot_format, other_files_are_refused) {
  EXPECT_TRUE(refused("time,key\n", snapshot_fault::not_a_snapshot, "not a snapshot"));
  EXPECT_TRUE(refused("{", snapshot_fault::not_a_snapshot));
  EXPECT_TRUE(refused(sample::state().archived(sample::format::binary), snapshot_fault::not_a_snapshot));
}

TEST_F(snapshot_format, a_later_version_is_refused) {
  contents.preamble[8] = 2;
  EXPECT_TRUE(refused(contents.sealed(), snapshot_fault::later_version, "version 2 of the format"));
}

TEST_F(snapshot_format, a_later_boost_is_accepted) {
  contents.preamble[12] = 99;
  EXPECT_EQ(story_of(contents.sealed()), sample::story);
}

TEST_F(snapshot_format, another_platform_is_refused) {
  contents.preamble[18] = 3;
  EXPECT_TRUE(refused(contents.sealed(), snapshot_fault::other_platform, "long 3"));
  contents.preamble[16] = 'B';
  EXPECT_TRUE(refused(contents.sealed(), snapshot_fault::other_platform, "big-endian"));
}

TEST_F(snapshot_format, forged_bytes_behind_good_checksums_do_no_harm) {
  for (std::size_t at = 0; at < contents.body.size(); ++at) {
    for (const int value : {0x00, 0x7f, 0xff}) {
      std::string body = contents.body;
      body[at] = static_cast<char>(value);
      ASSERT_NO_THROW(fuzz(body)) << "byte " << at;
    }
  }
}

TEST_F(snapshot_format, the_fuzzers_corpus_does_no_harm) {
  for (const auto& entry : std::filesystem::directory_iterator(folder / "corpus")) {
    ASSERT_NO_THROW(fuzz(contents_of(entry.path()))) << entry.path();
  }
}

/// Like a pipe: it can't seek, and gives one byte at a time.
class trickle : public std::streambuf {
 public:
  explicit trickle(std::string bytes) : bytes_(std::move(bytes)) {}

 private:
  int_type underflow() override {
    if (next_ == bytes_.size()) throw std::runtime_error("a read past the snapshots would block");
    char* const byte = &bytes_[next_++];
    setg(byte, byte, byte + 1);
    return traits_type::to_int_type(*byte);
  }

  std::string bytes_;
  std::size_t next_ = 0;
};

TEST_F(snapshot_format, snapshots_follow_each_other_in_a_stream_that_cannot_seek) {
  trickle pipe(of_nothing + snapshot);
  std::istream stream(&pipe);
  sample::state loaded;
  loaded.load(stream);
  loaded.load(stream);
  EXPECT_TRUE(stream.good());
  EXPECT_EQ(loaded.play_out(), sample::story);
  EXPECT_TRUE(refuses([&] { loaded.load(stream); }, snapshot_fault::io));
}

TEST_F(snapshot_format, a_stream_with_exceptions_turned_on_gives_the_same_error) {
  std::istringstream stream(snapshot.substr(0, 100));
  stream.exceptions(std::ios::failbit | std::ios::badbit | std::ios::eofbit);
  EXPECT_TRUE(refuses([&] { sample::state().load(stream); }, snapshot_fault::cut_short));
}

}  // namespace
