#include "trace.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <ostream>
#include <random>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "arrivals.hpp"
#include "input/reader.hpp"

namespace seriate::compare {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t most_messages = 20;
constexpr std::size_t most_events = std::numeric_limits<std::uint32_t>::max();

class key_numbers {
 public:
  std::uint32_t operator()(std::string_view key) {
    name_ = key;
    return numbers_.try_emplace(name_, static_cast<std::uint32_t>(numbers_.size())).first->second;
  }
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all(numbers_.size());
    for (const auto& [name, number] : numbers_) all[number] = name;
    return all;
  }

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::string name_;
};

void put_in_arrival_order(trace& read) {
  if (read.has_arrival_times) {
    std::uint32_t row = 0;
    for (arrival& event : read.events) event.row = row++;
    std::ranges::sort(read.events, {}, [](const arrival& event) { return std::pair{event.now, event.row}; });
    return;
  }
  estimate_arrivals(read.events, read.keys.size());
}

}  // namespace

trace read_trace(const std::string& path, const trace_format& format, std::ostream& log) {
  const bool has_arrival_times = !format.arrival_field.empty();
  std::vector<input::field> fields{{format.key_field, true, "--key-field"}, {format.time_field, true, "--time-field"}};
  if (has_arrival_times) fields.push_back({format.arrival_field, true, "--arrival-field"});
  if (!format.label_field.empty())
    fields.push_back({format.label_field, false, "--label-field", std::make_shared<std::atomic<std::size_t>>(1)});
  input::time_parser times{format.times, path};
  input::reader reader{path, {fields, format.patterns}};

  trace read{.name = reader.name(),
             .labels = std::make_shared<std::set<std::string, std::less<>>>(),
             .has_arrival_times = has_arrival_times};
  const auto reject = [&](std::string_view cause) {
    if (++read.bad_lines <= most_messages) log << reader.place() << ": " << cause << '\n';
  };
  key_numbers keys;
  std::uint64_t unfitting = 0;
  for (auto status = reader.next(); status != input::status::end; status = reader.next()) {
    if (status == input::status::waiting) reader.wait(1s);
    if (status == input::status::bad_line) reject(reader.problem());
    if (status != input::status::record) continue;
    if (reader.values()[0].empty()) {
      ++unfitting;
      continue;
    }

    const std::optional<instant> time = times.parse(reader.values()[1]);
    const std::optional<instant> now = time && has_arrival_times ? times.parse(reader.values()[2]) : time;
    if (!now) {
      reject(times.problem());
      continue;
    }
    if (read.events.size() == most_events) throw input::error{read.name + " has more than 2^32 - 1 events"};
    read.events.push_back({*time, *now, keys(reader.values()[0])});
    if (!format.label_field.empty()) read.events.back().label = &*read.labels->emplace(reader.values().back()).first;
  }
  if (read.bad_lines > most_messages) log << "... and " << read.bad_lines - most_messages << " more bad lines\n";
  if (unfitting > 0) log << "Lines that no pattern fits: " << unfitting << '\n';
  if (read.events.empty()) throw input::error{read.name + " has no events"};
  read.keys = keys.names();
  put_in_arrival_order(read);
  return read;
}

trace generate_trace(std::size_t events, std::uint64_t seed) {
  std::mt19937_64 random{seed};
  const auto seconds = [&](auto distribution) {
    return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>{distribution(random)});
  };
  std::uniform_int_distribution<std::uint32_t> any_key{0, 19'999};
  std::uniform_int_distribution<int> session_size{2, 60};
  std::bernoulli_distribution is_held_up{0.01};

  trace made{.name = "a generated trace", .has_arrival_times = true};
  key_numbers keys;
  instant start = std::chrono::sys_days{2025y / 3 / 4};
  while (made.events.size() < events) {
    start += seconds(std::exponential_distribution{5.0});
    const std::uint32_t key = keys(std::to_string(any_key(random)));
    instant time = start;
    for (int left = session_size(random); left > 0 && made.events.size() < events; --left) {
      const auto transit = seconds(std::lognormal_distribution{is_held_up(random) ? 0.5 : -3.0, 1.0});
      made.events.push_back({time, time + transit, key});
      time += seconds(std::uniform_real_distribution{0.0, 0.8});
    }
  }
  made.keys = keys.names();
  put_in_arrival_order(made);
  return made;
}

}  // namespace seriate::compare
