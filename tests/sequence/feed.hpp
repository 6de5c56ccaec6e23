// A sequence_buffer whose calls return what came out, as text such as "1 lost:2-3 4".
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <seriate/sequence_buffer.hpp>

namespace sequence_tests {

struct packet {
  std::uint16_t number;
  std::uint16_t count = 1;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & number & count;
  }
};

inline constexpr std::chrono::milliseconds max_wait{50};

template <class CountOf>
class basic_feed {
 public:
  explicit basic_feed(const seriate::sequence_options& options) : buffer(options) {}

  /// A refused event shows as its result and its number, such as "late:2". One that overlaps shows as "7+2".
  std::string push(packet each) {
    refused(each, buffer.push(each, on_events()));
    return take();
  }

  std::string push(std::initializer_list<int> numbers) {
    for (const int number : numbers) append(push(packet{static_cast<std::uint16_t>(number)}), pushed_);
    return std::exchange(pushed_, {});
  }

  std::string push(int number) { return push(packet{static_cast<std::uint16_t>(number)}); }

  std::string push_range(std::span<const packet> packets) {
    buffer.push_range(packets, on_events(), on_refused());
    return take();
  }

  std::string tick(std::chrono::milliseconds later = {}) {
    buffer.tick(now += later, on_events(), on_gap(), on_refused());
    return take();
  }

  /// The tick that starts the wait, and the one that ends it.
  std::string time_out() {
    std::string all = tick();
    append(tick(max_wait), all);
    return all;
  }

  std::string skip_to(std::uint16_t number) {
    buffer.skip_to(number, on_events(), on_gap(), on_refused());
    return take();
  }

  std::string flush() {
    buffer.flush(on_events(), on_gap(), on_refused());
    return take();
  }

  std::string restart(std::optional<std::uint16_t> first) {
    buffer.restart(first, on_events(), on_gap(), on_refused());
    return take();
  }

  std::string holes() const { return text_of(buffer.holes()); }
  std::string new_holes() { return text_of(buffer.new_holes()); }

  seriate::sequence_buffer<packet, seriate::member<&packet::number>, CountOf> buffer;
  seriate::processing_time now{std::chrono::hours(1)};

 private:
  static void append(const std::string& word, std::string& text) {
    if (!word.empty()) text += (text.empty() ? "" : " ") + word;
  }

  static std::string range_text(std::uint16_t first, std::uint16_t last) {
    return std::to_string(first) + (first == last ? "" : '-' + std::to_string(last));
  }

  static std::string text_of(const std::vector<seriate::sequence_range<std::uint16_t>>& ranges) {
    std::string text;
    for (const auto& each : ranges) append(range_text(each.first, each.last), text);
    return text;
  }

  std::string take() { return std::exchange(out_, {}); }

  void refused(const packet& each, seriate::sequence_result why) {
    using enum seriate::sequence_result;
    if (why == duplicate) append("duplicate:" + std::to_string(each.number), out_);
    if (why == late) append("late:" + std::to_string(each.number), out_);
    if (why == too_far) append("too_far:" + std::to_string(each.number), out_);
  }

  auto on_events() {
    return [this](std::span<const packet> events, std::uint64_t overlap) {
      for (const packet& each : events) {
        append(std::to_string(each.number) + (overlap == 0 ? "" : '+' + std::to_string(overlap)), out_);
      }
    };
  }

  auto on_gap() {
    return [this](seriate::sequence_gap<std::uint16_t> gap) {
      const std::string reason = gap.reason == seriate::gap_reason::lost ? "lost:" : "skipped:";
      const std::string range = reason + range_text(gap.first, static_cast<std::uint16_t>(gap.first + gap.count - 1));
      append(gap.reason == seriate::gap_reason::restart ? "restart:" + std::to_string(gap.resumes_at) : range, out_);
    };
  }

  auto on_refused() {
    return [this](const packet& each, seriate::sequence_result why) { refused(each, why); };
  }

  std::string out_, pushed_;
};

using feed = basic_feed<seriate::one_number>;
using counted_feed = basic_feed<seriate::member<&packet::count>>;

}  // namespace sequence_tests
