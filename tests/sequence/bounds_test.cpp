// Memory follows what is held, and work grows no faster than the input. Both are counted, never timed.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include <gtest/gtest.h>

#include <seriate/sequence_buffer.hpp>

#include "model/seeded.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;

struct usage {
  std::size_t bytes = 0, ever_bytes = 0, allocations = 0, moves = 0, looks = 0;
} used;

template <class T>
struct counting_allocator {
  using value_type = T;

  counting_allocator() = default;
  template <class Other>
  explicit counting_allocator(const counting_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    used.bytes += count * sizeof(T);
    used.ever_bytes += count * sizeof(T);
    ++used.allocations;
    return std::allocator<T>().allocate(count);
  }

  void deallocate(T* memory, std::size_t count) {
    used.bytes -= count * sizeof(T);
    std::allocator<T>().deallocate(memory, count);
  }

  friend bool operator==(counting_allocator, counting_allocator) = default;
};

template <std::size_t Size>
struct item {
  explicit item(std::uint64_t n) : number(n) {}
  item(item&& other) noexcept : number(other.number) { ++used.moves; }
  item& operator=(item&&) = delete;

  std::uint64_t look() const {
    ++used.looks;
    return number;
  }

  std::uint64_t number;
  std::array<char, Size - sizeof(std::uint64_t)> filling;
};

template <std::size_t Size>
using buffer_of = seriate::sequence_buffer<item<Size>, seriate::member<&item<Size>::look>, seriate::one_number,
                                           counting_allocator<item<Size>>>;

constexpr auto ignore = [](const auto& /*anything*/) {};
constexpr std::uint64_t vast_window = std::uint64_t{1} << 50;

/// A buffer that checks after each call that it has allocated at most twice its peak, and a constant.
template <std::size_t Size>
class watched {
 public:
  void push(std::uint64_t ahead) {
    static_cast<void>(buffer.push(item<Size>(next() + ahead), ignore));
    check_memory();
  }

  void tick(seriate::processing_span later) {
    buffer.tick(now_ += later, ignore, ignore, ignore);
    check_memory();
  }

  void skip(std::uint64_t ahead) {
    buffer.skip_to(next() + ahead, ignore, ignore, ignore);
    check_memory();
  }

  std::uint64_t next() const { return *buffer.next(); }
  void forget_peak() { peak_ = 0; }

  buffer_of<Size> buffer{{.first = 0, .window = vast_window, .max_wait = 1h}};

 private:
  void check_memory() {
    peak_ = std::max(peak_, buffer.bytes());
    check(used.bytes <= 2 * peak_ + 6144 + 2 * Size, "memory is at most twice the peak");
  }

  seriate::processing_time now_{};
  std::size_t peak_ = 0;
};

/// A few phases of `n` calls, whose shapes depend on the seed and not on `n`.
template <std::size_t Size>
usage run_pattern(std::uint64_t seed, std::uint64_t n) {
  used = {};
  trial shape(seed, nullptr);
  trial dice(seed + 1, nullptr);
  watched<Size> subject;
  for (int phase = 0; phase < 4; ++phase) {
    const auto stride = shape.pick<std::uint64_t>({1, 1, 1, 2, 3, 7, 1000, 1'000'000});
    const std::uint64_t order = shape.below(5);
    const auto tick_every = shape.pick<std::uint64_t>({1, 5, 1'000'000});
    const bool lists_holes = shape.one_in(2);
    const std::uint64_t start = shape.one_in(2) ? 0 : n;
    for (std::uint64_t i = 0; i < n; ++i) {
      const std::array<std::uint64_t, 5> places{i, n - 1 - i, dice.below(n), i % 2 == 0 ? i / 2 : n - 1 - i / 2,
                                                i % 100};
      subject.push(1 + start + stride * places[order]);
      if (i % tick_every == 0) subject.tick(1ns);
      if (lists_holes) static_cast<void>(subject.buffer.new_holes());
      if (order == 4 && i % 100 == 99) subject.skip(50 * stride);
    }
    if (shape.one_in(2)) subject.push(0);
    if (shape.one_in(2)) subject.skip(stride * n / 2);
    if (shape.one_in(3)) subject.tick(2h);
  }
  return used;
}

template <std::size_t Size>
void check_pattern(trial& dice) {
  const std::uint64_t seed = dice.below(1'000'000);
  for (const std::uint64_t n : {400U, 4000U}) {
    const usage total = run_pattern<Size>(seed, n);
    const std::uint64_t pushes = 4 * n;
    dice.note("n", n, "moves", total.moves, "looks", total.looks, "allocations", total.allocations, total.ever_bytes);
    check(total.moves <= 6 * pushes, "an event is moved a few times");
    check(total.looks <= 8 * pushes, "an event is looked at a few times");
    check(total.allocations <= 2 * pushes, "an event goes to the map, which allocates for it, once or twice");
    check(total.ever_bytes <= 6 * pushes * (Size + 64), "all allocations together are in proportion");
    check_equal(used.bytes, 0U, "what is left allocated");
  }
}

TEST(sequence_bounds, no_pattern_costs_more_for_each_event_at_ten_times_the_size) {
  EXPECT_EQ(first_failure(25, check_pattern<16>), "");
  EXPECT_EQ(first_failure(10, check_pattern<512>), "");
}

TEST(sequence_bounds, events_whose_numbers_lie_close_are_held_without_allocating) {
  watched<16> subject;
  used = {};
  constexpr std::uint64_t rounds = 2000;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    for (std::uint64_t ahead = 50; ahead-- > 0;) subject.push(ahead);
  }
  EXPECT_EQ(subject.next(), 50 * rounds);
  EXPECT_LE(used.allocations, 50U) << "only the first round allocates";
}

TEST(sequence_bounds, a_spike_goes_back_by_itself) {
  for (const std::uint64_t stride : {1U, 1000U}) {
    for (const bool by_time : {false, true}) {
      watched<16> subject;
      constexpr std::uint64_t spike = 20'000;
      for (std::uint64_t i = 1; i <= spike; ++i) subject.push(stride * i);
      subject.push(vast_window / 2);
      subject.skip(stride * spike);
      ASSERT_EQ(subject.buffer.size(), 1U) << "one event stays, and must not keep the rest's memory";
      for (int i = 0; i < (by_time ? 3 : 200'000); ++i) by_time ? subject.tick(1s) : subject.push(0);
      EXPECT_LE(used.bytes, 4096U);
    }
  }
}

TEST(sequence_bounds, all_memory_goes_back_when_the_holes_have_ended) {
  watched<16> subject;
  for (std::uint64_t i = 1; i <= 100; ++i) subject.push(i);
  subject.tick(1ms);
  for (int i = 0; i < 5000; ++i) subject.push(0);
  EXPECT_EQ(used.bytes, 0U);
}

TEST(sequence_bounds, a_buffer_that_holds_two_events_is_small) {
  for (const std::uint64_t second : {2U, 70U, 4000U}) {
    for (const bool timed : {false, true}) {
      const seriate::sequence_options options{.first = 0, .max_wait = timed ? std::optional(1s) : std::nullopt};
      std::vector<buffer_of<16>> buffers;
      buffers.reserve(1000);
      while (buffers.size() < 1000) {
        auto& buffer = buffers.emplace_back(options);
        for (const std::uint64_t number : {std::uint64_t{1}, second})
          static_cast<void>(buffer.push(item<16>(number), ignore));
        if (timed) buffer.tick({}, ignore, ignore, ignore);
      }
      EXPECT_LT(sizeof(buffer_of<16>) + used.bytes / buffers.size() - 2 * sizeof(item<16>) + sizeof(&item<16>::number),
                400U)
          << "with room for a pointer to a member as the extractor";
    }
  }
}

}  // namespace
}  // namespace model
