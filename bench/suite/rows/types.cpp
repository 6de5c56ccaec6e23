// session_buffer with other types of event, key, time and comparator.
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "rows/session_engine.hpp"

namespace bench {
namespace {

struct named_event {
  std::string key;
  std::int64_t time;
  std::uint64_t id;
};

// Twelve hexadecimal digits, which fit inside a std::string, or with colons as a MAC address, which does not.
template <bool Colons>
struct spelled {
  static named_event from(const event& e) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string name(Colons ? 17 : 12, ':');
    for (std::size_t i = 0; i < 12; ++i) name[Colons ? i + (i / 2) : i] = digits[(e.key >> (4 * i)) % digits.size()];
    return {.key = std::move(name), .time = e.time, .id = e.id};
  }
};

struct large_event {
  std::uint64_t key;
  std::int64_t time;
  std::uint64_t id;
  std::array<std::uint32_t, 58> payload;

  static large_event from(const event& e) { return {e.key, e.time, e.id, {e.access_point, e.step}}; }
};
static_assert(sizeof(large_event) == 256);

struct move_only_event {
  std::uint64_t key;
  std::int64_t time;
  std::uint64_t id;
  std::unique_ptr<event> payload;

  static move_only_event from(const event& e) { return {e.key, e.time, e.id, std::make_unique<event>(e)}; }
};

struct chrono_event {
  std::uint64_t key;
  std::chrono::sys_time<std::chrono::microseconds> time;
  std::uint64_t id;
  std::uint32_t access_point;
  std::uint32_t step;

  static chrono_event from(const event& e) {
    return {e.key, as_time<chrono_event>(e.time), e.id, e.access_point, e.step};
  }
};

template <class Decoder>
row type_row(std::string_view name, const workload& load) {
  using event_type = decltype(Decoder::from(event{}));
  row made{"types/" + std::string(name), load, plain_line_up<decoded<Decoder>, event_type>(), wide_goal};
  if constexpr (std::is_class_v<key_of<event_type>>) {
    made.contenders.push_back(enter<decoded<Decoder>, map_and_heap<node_inline<event_type>>>("node_inline"));
  }
  return made;
}

std::vector<row> rows() {
  // Costly events come at a lower rate, which keeps the rows short and their memory near the others'.
  constexpr workload light{.name = "light", .events = 2'000'000, .rate = 2'000};
  return {type_row<spelled<false>>("short-string-keys", light),
          type_row<spelled<true>>("long-string-keys", light),
          type_row<large_event>("large", light),
          type_row<move_only_event>("move-only", light),
          type_row<chrono_event>("chrono", workloads::typical),
          {"types/comparator", workloads::ties,
           line_up<in_batches, session_engine<event, by_step>, event, map_and_heap, by_time_and_step>(), wide_goal}};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
