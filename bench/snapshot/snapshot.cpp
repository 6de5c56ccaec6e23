// seriate-bench-snapshot compare [EVENTS]   save and load, beside Boost.Serialization on an unordered_map of vectors
// seriate-bench-snapshot pause [EVENTS]     how long a buffer of Cisco's size stands still for a snapshot
//
// Both write to a file in the folder for temporary files (TMPDIR). Only save_file waits for the disk.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <list>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/unordered_map.hpp>
#include <boost/serialization/vector.hpp>

#include <seriate/snapshot.hpp>

#include "common.hpp"

namespace {

constexpr std::size_t compared_rounds = 3;

double median_of(std::size_t rounds, auto measure) {
  std::vector<double> samples(rounds);
  std::ranges::generate(samples, measure);
  std::ranges::sort(samples);
  return samples[rounds / 2];
}

std::uint64_t digest_of(std::uint64_t key, const auto& events) {
  std::uint64_t sum = 0;
  for (const bench::event& e : events) sum += bench::mix(key ^ e.id ^ static_cast<std::uint64_t>(e.time));
  return sum;
}

template <class Event>
class with_seriate {
 public:
  void fill(const std::vector<bench::event>& events) {
    for (const bench::event& e : events) {
      if (buffer_.push(Event{e}) == seriate::push_result::late) throw std::logic_error("an event is late");
    }
  }
  void save(std::ofstream file) const { seriate::save(file, buffer_); }
  void save_file(const std::filesystem::path& path) const { seriate::save_file(path, buffer_); }
  void load(std::ifstream file) { seriate::load(file, buffer_); }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t sum = 0;
    buffer_.visit([&](std::uint64_t key, const auto& events, const auto& /*state*/) { sum += digest_of(key, events); });
    return sum;
  }

 private:
  seriate::session_buffer<Event, seriate::member<&Event::key>, seriate::member<&Event::time>> buffer_{
      seriate::evict::inactivity{bench::workloads::cisco.gap}};
};

/// It saves no timers, so it does less than a buffer would need.
template <class Event>
class with_boost {
 public:
  void fill(const std::vector<bench::event>& events) {
    for (const bench::event& e : events) keys_[e.key].push_back(Event{e});
  }
  void save(std::ofstream file) const { boost::archive::binary_oarchive(file) << keys_; }
  void load(std::ifstream file) { boost::archive::binary_iarchive(file) >> keys_; }

  [[nodiscard]] std::uint64_t digest() const {
    std::uint64_t sum = 0;
    for (const auto& [key, events] : keys_) sum += digest_of(key, events);
    return sum;
  }

 private:
  std::unordered_map<std::uint64_t, std::vector<Event>> keys_;
};

struct result {
  double save;
  double load;
  double bytes;
};

/// A single round takes the machine as it finds it, as a restart would.
template <class Store>
result measure(const Store& store, std::size_t rounds) {
  const scratch_file file;
  const double save = median_of(rounds, [&] {
    file.clear();
    return seconds_of([&] { store.save(file.writer()); });
  });
  const auto bytes = static_cast<std::size_t>(std::filesystem::file_size(file.path()));
  // None is freed until the end, so that each load pays for fresh memory, as a process that has just started does.
  std::list<Store> loaded;
  const double load = median_of(rounds, [&] {
    if (rounds > 1) warm_free_memory(2 * bytes);
    return seconds_of([&] { loaded.emplace_back().load(file.reader()); });
  });
  if (loaded.back().digest() != store.digest()) throw std::logic_error("what was loaded is not what was saved");
  return {save, load, static_cast<double>(bytes)};
}

std::vector<bench::event> generate(std::size_t count) {
  bench::workload load = bench::workloads::cisco;
  load.events = count;
  return bench::generate(load, 1);
}

template <class Event>
void compare(const char* name, const std::vector<bench::event>& events) {
  with_boost<Event> map;
  with_seriate<Event> buffer;
  map.fill(events);
  buffer.fill(events);
  const result theirs = measure(map, compared_rounds);
  const result ours = measure(buffer, compared_rounds);
  const auto count = static_cast<double>(events.size());
  for (const auto& [engine, r] : {std::pair("Boost.Serialization", theirs), {"seriate", ours}}) {
    std::printf("%-15s %-20s %8.1f %8.1f %8.1f\n", name, engine, r.save * 1e9 / count, r.load * 1e9 / count,
                r.bytes / count);
  }
  std::printf("%-15s %-20s %7.2fx %7.2fx\n", name, "ratio", theirs.save / ours.save, theirs.load / ours.load);
}

void compare_all(std::size_t count) {
  const std::vector<bench::event> events = generate(count);
  std::printf("%zu events held; for each event, the median of %zu rounds\n", count, compared_rounds);
  std::printf("%-36s %8s %8s %8s\n", "", "save ns", "load ns", "bytes");
  const scratch_file file;
  const double raw = median_of(compared_rounds, [&] {
    file.clear();
    const auto size = static_cast<std::streamsize>(count * sizeof(bench::event));
    return seconds_of([&] { file.writer().write(reinterpret_cast<const char*>(events.data()), size); });
  });
  file.clear();
  std::printf("%-36s %8.1f\n", "the raw bytes of one array", raw * 1e9 / static_cast<double>(count));
  compare<event<true>>("in bulk", events);
  compare<event<false>>("field by field", events);
}

void measure_pause(std::size_t count) {
  with_seriate<event<true>> buffer;
  buffer.fill(generate(count));
  const result r = measure(buffer, 1);
  const scratch_file file;
  const double durable = seconds_of([&] { buffer.save_file(file.path()); });
  std::printf("%zu events held, %.0f MB: save %.2f s, save_file %.2f s, load %.2f s\n", count, r.bytes / 1e6, r.save,
              durable, r.load);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 1 ? argv[1] : "compare";
  const auto events = [&](std::size_t usual) { return argc > 2 ? std::stoul(argv[2]) : usual; };
  if (mode == "compare") {
    compare_all(events(6'000'000));
  } else if (mode == "pause") {
    measure_pause(events(37'000'000));
  } else {
    throw std::invalid_argument("usage: seriate-bench-snapshot compare|pause [EVENTS]");
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
