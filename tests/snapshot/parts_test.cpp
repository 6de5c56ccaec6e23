// What survives a snapshot, which types it takes, and which it tells apart.
#include <array>
#include <memory>
#include <numeric>
#include <vector>

#include <boost/serialization/export.hpp>
#include <boost/serialization/library_version_type.hpp>  // Boost 1.74's unordered_map.hpp forgets it.
#include <boost/serialization/unique_ptr.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/utility.hpp>
#include <boost/serialization/vector.hpp>

#include <seriate/snapshot.hpp>

#include "../library/script.hpp"
#include "refusal.hpp"

namespace script {

template <class Archive>
void serialize(Archive& archive, event& e, unsigned /*version*/) {  // NOLINT(misc-use-internal-linkage): for ADL
  archive & e.key & e.time & e.number;
}

}  // namespace script

namespace {

template <class First, class Second, bool Bitwise = false, int Version = 0>
struct fields {
  std::int64_t time{};
  First first{};
  Second second{};

  template <class Archive>
  void serialize(Archive& archive, unsigned version) {
    archive & time & first;
    if (Version == 0 || version > 1) archive & second;
  }
};

struct opaque {
  std::int64_t time;
};

struct other_opaque {
  std::int64_t time;
};

struct shape {
  virtual ~shape() = default;
  void serialize(auto& /*archive*/, unsigned /*version*/) {}
};

struct circle : shape {
  int radius = 0;
  void serialize(auto& archive, unsigned /*version*/) {
    archive& boost::serialization::base_object<shape>(*this) & radius;
  }
};

}  // namespace

template <class First, class Second, int Version>
struct boost::serialization::is_bitwise_serializable<fields<First, Second, true, Version>> : boost::mpl::true_ {};
template <class First, class Second, bool Bitwise, int Version>
struct boost::serialization::version<fields<First, Second, Bitwise, Version>> : boost::mpl::int_<Version> {};
BOOST_IS_BITWISE_SERIALIZABLE(opaque)
BOOST_IS_BITWISE_SERIALIZABLE(other_opaque)
BOOST_CLASS_EXPORT_GUID(circle, "circle")  // NOLINT(misc-use-anonymous-namespace)

namespace {

using namespace std::chrono_literals;
using script::gap_of;
using script::play;
using seriate::snapshot_fault;

std::string saved(const auto&... parts) {
  std::ostringstream stream;
  seriate::save(stream, parts...);
  return stream.str();
}

void load(const std::string& snapshot, auto&... parts) {
  std::istringstream stream(snapshot);
  seriate::load(stream, parts...);
}

template <class Buffer>
void restart(Buffer& buffer) {
  const std::string snapshot = saved(buffer);
  buffer = buffer.empty_clone();
  load(snapshot, buffer);
}

TEST(snapshot, keeps_the_order_of_equal_times) {
  auto buffer = gap_of(10);
  std::vector<int> pushed(1000);
  std::iota(pushed.begin(), pushed.end(), 0);
  for (const int number : pushed) {
    ASSERT_EQ(buffer.push({"a", 5, number}), seriate::push_result::accepted);
    if (number == 500) restart(buffer);
  }
  std::vector<int> delivered;
  buffer.flush([&](auto& session) {
    for (const script::event& e : session.events()) delivered.push_back(e.number);
  });
  EXPECT_EQ(delivered, pushed);
}

TEST(snapshot, holds_nothing_of_keys_that_have_gone) {
  auto buffer = gap_of(10);
  for (int i = 0; i < 100'000; ++i) ASSERT_EQ(buffer.push({std::to_string(i), i}), seriate::push_result::accepted);
  buffer.advance(200'000, [](auto&) {});
  EXPECT_EQ(saved(buffer).size(), saved(gap_of(10)).size());
}

TEST(snapshot, keeps_the_watermark) {
  auto buffer = gap_of(10);
  play(buffer, "a@5 W20");
  restart(buffer);
  EXPECT_EQ(play(buffer, "a@6"), "late:a@6");
}

TEST(snapshot, keeps_the_remaining_idle_time_under_another_clock) {
  script::buffer<seriate::evict::idle> buffer(seriate::evict::idle{180s});
  play(buffer, "a@1 T7000 T7100");
  restart(buffer);
  EXPECT_EQ(play(buffer, "T5 T84"), "");
  EXPECT_EQ(play(buffer, "T85"), "a{1}idle");
}

TEST(snapshot, fits_between_the_calls_that_work_off_a_backlog) {
  auto buffer = gap_of(10);
  for (int i = 0; i < 1000; ++i) play(buffer, std::to_string(i) + "@0");
  std::vector<int> deliveries(1000);
  for (int call = 1; call <= 10; ++call) {
    const auto result = buffer.advance(50, [&](auto& session) { ++deliveries.at(std::stoul(session.key())); }, 100);
    EXPECT_TRUE(result == (seriate::delivery{100, call < 10}));
    restart(buffer);
  }
  EXPECT_EQ(deliveries, std::vector<int>(1000, 1));
}

TEST(snapshot, keeps_the_handles_of_a_few_timers_that_outlived_many) {
  seriate::timer_wheel<opaque, std::int64_t> wheel;
  std::vector<seriate::timer_handle> kept;
  for (std::int64_t i = 0; i < 20'000; ++i) {
    const bool lasts = i == 4096 || i == 4097 || i == 19'999;
    const auto handle = wheel.schedule(lasts ? 100 : 0, {i});
    if (lasts) kept.push_back(handle);
  }
  wheel.advance(1, [](auto) {});
  restart(wheel);
  for (const auto handle : kept) EXPECT_TRUE(wheel.cancel(handle));
  EXPECT_TRUE(wheel.empty());
}

TEST(snapshot, is_cut_by_the_settings_of_the_buffer_that_loads_it) {
  auto buffer = gap_of(10);
  play(buffer, "a@0 a@5 a@30 W9");
  auto shorter = gap_of(3);
  load(saved(buffer), shorter);
  EXPECT_EQ(play(shorter, "W0"), "a{0}inactivity a{5}inactivity");
  script::buffer<seriate::evict::idle> by_idleness(seriate::evict::idle{10s});
  load(saved(buffer), by_idleness);
  EXPECT_EQ(play(by_idleness, "T100 T109"), "");
  EXPECT_EQ(play(by_idleness, "T110"), "a{0,5,30}idle");
}

TEST(snapshot, streams_a_large_state_in_bounded_writes) {
  struct sink : std::streambuf {
    std::streamsize largest = 0;
    std::string bytes;
    std::streamsize xsputn(const char* data, std::streamsize size) override {
      largest = std::max(largest, size);
      bytes.append(data, static_cast<std::size_t>(size));
      return size;
    }
  } pipe;
  std::vector<std::uint32_t> numbers(1'000'000);
  std::iota(numbers.begin(), numbers.end(), 0U);
  const std::string text(700'000, 'x');
  std::ostream stream(&pipe);
  seriate::save(stream, numbers, text);
  EXPECT_LT(pipe.largest, 300'000);

  std::vector<std::uint32_t> loaded_numbers;
  std::string loaded_text;
  load(pipe.bytes, loaded_numbers, loaded_text);
  EXPECT_TRUE(loaded_numbers == numbers && loaded_text == text);
}

TEST(snapshot, says_when_the_stream_fails) {
  struct : std::streambuf {
  } full;
  std::ostream stream(&full);
  stream.exceptions(std::ios::badbit);
  EXPECT_TRUE(refuses([&] { seriate::save(stream, 1); }, snapshot_fault::io));
}

TEST(snapshot, takes_whatever_boost_serializes) {
  enum class wide : std::uint64_t { value = 0x1234'5678'9abc };
  std::unique_ptr<shape> pointer = std::make_unique<circle>();
  dynamic_cast<circle&>(*pointer).radius = 3;
  std::unordered_map<int, std::wstring> sparse{{1, L"one"}};
  sparse.reserve(10'000);
  const std::string snapshot = saved(pointer, sparse, wide::value, std::vector<bool>{true, false}, 36h);

  std::unique_ptr<shape> loaded_pointer;
  std::unordered_map<int, std::wstring> loaded_sparse;
  wide loaded_wide{};
  std::vector<bool> bits;
  std::chrono::hours hours{};
  load(snapshot, loaded_pointer, loaded_sparse, loaded_wide, bits, hours);
  EXPECT_EQ(dynamic_cast<circle&>(*loaded_pointer).radius, 3);
  EXPECT_TRUE(loaded_sparse == sparse && loaded_wide == wide::value && hours == 36h);
  EXPECT_EQ(bits, (std::vector<bool>{true, false}));
}

struct worker {
  script::by_gap buffer;
  int offset;
  int setting;
  void serialize(auto& archive, unsigned /*version*/) { archive & buffer & offset; }
};

struct cursor {
  int offset;
  int setting;
  void serialize(auto& archive, unsigned /*version*/) { archive & offset; }
};

TEST(snapshot, loads_the_callers_state_wholly_or_not_at_all_and_leaves_its_settings) {
  worker source{gap_of(10), 1, 0};
  play(source.buffer, "a@0 a@5");
  const std::string snapshot = saved(source, cursor{2, 0}, 3);

  worker target{gap_of(2), 10, 11};
  play(target.buffer, "b@0");
  cursor place{20, 21};
  double wrong = 0;
  EXPECT_TRUE(refuses([&] { load(snapshot, target, place, wrong); }, snapshot_fault::other_type));
  EXPECT_EQ((std::array{target.offset, place.offset}), (std::array{10, 20}));
  EXPECT_EQ(play(target.buffer, "flush"), "b{0}flush");

  int right = 0;
  load(snapshot, target, place, right);
  EXPECT_EQ((std::array{target.offset, target.setting, place.offset, place.setting, right}),
            (std::array{1, 11, 2, 21, 3}));
  EXPECT_EQ(play(target.buffer, "flush"), "a{0}inactivity a{5}flush");
}

template <class Found, class Expected>
testing::AssertionResult tells_apart(const Found& found, Expected expected, const std::string& words,
                                     snapshot_fault cause = snapshot_fault::other_type) {
  return refuses([&] { load(saved(found), expected); }, cause, words);
}

/// A wheel stands for all the parts that hold events, because it is the cheapest to compile.
template <class Event>
auto holding(Event event = {}) {
  seriate::timer_wheel<Event, std::int64_t> wheel;
  static_cast<void>(wheel.schedule(0, event));
  return wheel;
}

TEST(snapshot, refuses_other_parts) {
  int one = 0;
  EXPECT_TRUE(refuses([&] { load(saved(1, 2), one); }, snapshot_fault::other_type, "2 parts where this program has 1"));
  EXPECT_TRUE(tells_apart(seriate::watermark<std::int64_t>(), gap_of(1), "a watermark with times in i64 where"));
  EXPECT_TRUE(tells_apart(1.0, std::string(), "f64 where this program has a string"));
  EXPECT_TRUE(tells_apart(std::vector<int>{1}, std::vector<float>(), "other elements"));
}

TEST(snapshot, refuses_another_time) {
  using seriate::watermark;
  using std::chrono::sys_seconds;
  EXPECT_TRUE(
      tells_apart(watermark<std::chrono::sys_time<std::chrono::milliseconds>>(), watermark<sys_seconds>(),
                  "milliseconds of the system clock where this program has a watermark with times in i64 seconds"));
  EXPECT_TRUE(tells_apart(watermark<std::int64_t>(), watermark<sys_seconds>(), "i64 where"));
  EXPECT_TRUE(tells_apart(1ms, 1us, "milliseconds where this program has microseconds"));
  EXPECT_TRUE(tells_apart(1h, 1min, "units of 60/1 s"));
}

TEST(snapshot, refuses_another_event_of_the_same_size) {
  EXPECT_TRUE(
      tells_apart(holding<fields<int, int>>(), holding<fields<int, float>>(), "i32 where this program has f32"));
  EXPECT_TRUE(tells_apart(holding<fields<int, int, true>>(), holding<fields<int, float, true>>(),
                          "payloads of 16 bytes {i64@0 i32@8 i32@12} where this program has payloads of 16 bytes "
                          "{i64@0 i32@8 f32@12}"));
  EXPECT_TRUE(tells_apart(holding<opaque>(), holding<other_opaque>(), "8 bytes opaque@0"));
}

struct two_cursors {
  int first;
  int second;
  void serialize(auto& archive, unsigned /*version*/) { archive & first & second; }
};

struct short_list {
  std::vector<std::pair<int, int>> pairs{{}};
  void serialize(auto& archive, unsigned /*version*/) { archive & pairs; }
};

struct long_list {
  std::vector<std::pair<int, std::string>> pairs;
  void serialize(auto& archive, unsigned /*version*/) { archive & pairs; }
};

TEST(snapshot, names_the_type_that_has_changed_and_the_remedy) {
  const std::string by_version = ". If its fields have changed, raise its BOOST_CLASS_VERSION";
  using shorter = fields<int, int, false, 1>;
  using longer = fields<int, int, false, 0>;
  using longer_2 = fields<int, int, false, 2>;
  EXPECT_TRUE(tells_apart(holding<longer>(), holding<shorter>(), "the end of an object, in fields" + by_version));
  EXPECT_TRUE(tells_apart(holding<cursor>(), holding<two_cursors>(), "i32, in two_cursors" + by_version));
  EXPECT_TRUE(tells_apart(cursor{}, worker{gap_of(1), 0, 0}, "in worker" + by_version));
  EXPECT_TRUE(tells_apart(short_list(), long_list(), "in long_list" + by_version));
  EXPECT_TRUE(
      tells_apart(holding<opaque>(), holding<other_opaque>(), "other_opaque is or was stored in bulk, so load"));
  EXPECT_TRUE(tells_apart(std::vector<opaque>(1), std::vector<other_opaque>(), "other_opaque of 8 bytes"));
  EXPECT_TRUE(tells_apart(1, gap_of(1), "an object. Load it with the types that wrote it"));
  EXPECT_TRUE(tells_apart(longer_2(), shorter(), "version 2 of fields", snapshot_fault::later_version));
}

TEST(snapshot, loads_an_earlier_version_of_a_class_and_refuses_a_later_one) {
  using first = fields<int, int, false, 1>;
  using second = fields<int, int, false, 2>;
  auto wheel = holding<second>();
  load(saved(holding(first{1, 2, 3})), wheel);
  wheel.flush(
      [](std::span<second> batch) { EXPECT_EQ((std::array{batch[0].first, batch[0].second}), (std::array{2, 0})); });
  EXPECT_TRUE(tells_apart(holding<second>(), holding<first>(), "version 2 of payloads", snapshot_fault::later_version));
  EXPECT_TRUE(tells_apart(std::vector<second>(1), std::vector<first>(), "version 2", snapshot_fault::later_version));
}

}  // namespace
