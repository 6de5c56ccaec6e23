// Restarts with a different number of shards: the saved keys are dealt out anew through `visit` and `restore`.
//
//   reshard STATE-FILE SHARDS [--finish] < lines of "client seconds"
//
// It prints "client first last count" for each session that ends, and leaves the others in STATE-FILE for the next run.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

namespace {

struct event {
  std::string client;
  std::int64_t time = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & client & time; }
};

auto make_shard() {
  return seriate::make_session_buffer<event>(&event::client, &event::time, seriate::evict::inactivity{30});
}

using shard = decltype(make_shard());

class shards {
 public:
  explicit shards(std::size_t count) { std::generate_n(std::back_inserter(all_), count, make_shard); }

  shard& owner_of(const std::string& client) { return all_[index_of(client)]; }
  std::vector<shard>& all() { return all_; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    std::uint64_t count = all_.size();
    archive & count;
    if (Archive::is_loading::value) all_.clear();
    for (std::size_t i = 0; i < count; ++i) {
      if (Archive::is_loading::value) all_.push_back(make_shard());
      archive& all_[i];
    }
  }

  /// Takes over the keys of `old`, whose shards were all advanced to one watermark.
  void inherit(const shards& old) {
    // The counters start again, from the events that each shard is about to be dealt.
    std::vector<std::uint64_t> dealt(all_.size());
    old.visit_keys([&](const std::string& client, const auto& events, const seriate::key_state& /*state*/) {
      dealt[index_of(client)] += std::ranges::size(events);
    });
    for (std::size_t i = 0; i < all_.size(); ++i) {
      all_[i].restore({.watermark = old.all_.front().watermark(), .stats = {.pushed = dealt[i]}});
    }
    old.visit_keys([&](const std::string& client, const auto& events, const seriate::key_state& state) {
      owner_of(client).restore(client, events, state);
    });
  }

 private:
  std::size_t index_of(const std::string& client) const { return std::hash<std::string>()(client) % all_.size(); }

  void visit_keys(auto visitor) const {
    for (const shard& each : all_) each.visit(visitor);
  }

  std::vector<shard> all_;
};

void print(shard::session_type& session) {
  const auto events = session.events();
  std::cout << session.key() << ' ' << events.front().time << ' ' << events.back().time << ' ' << events.size() << '\n';
}

void run(const std::filesystem::path& state_file, std::size_t shard_count, bool finish) {
  shards workers(shard_count);
  seriate::watermark<std::int64_t> mark{{.max_delay = 5}};
  if (exists(state_file)) {
    shards old(0);
    seriate::load_file(state_file, old, mark);
    workers.inherit(old);
  }

  for (event next; std::cin >> next.client >> next.time;) {
    mark.observe(next.time);
    if (workers.owner_of(next.client).push(next) == seriate::push_result::late) {
      std::cerr << "late: " << next.client << ' ' << next.time << '\n';
    }
    for (shard& each : workers.all()) each.advance(mark.value(), print);
  }
  if (!std::cin.eof()) throw std::runtime_error("a line is not \"client seconds\"");

  if (finish) {
    for (shard& each : workers.all()) each.flush(print);
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the sessions");
  seriate::save_file(state_file, workers, mark);
}

}  // namespace

int main(int argc, char** argv) try {
  const bool finish = argc == 4 && std::string(argv[3]) == "--finish";
  const long shard_count = argc == 3 || finish ? std::strtol(argv[2], nullptr, 10) : 0;
  if (shard_count < 1)
    throw std::runtime_error("usage: reshard STATE-FILE SHARDS [--finish] < lines of \"client seconds\"");
  run(argv[1], static_cast<std::size_t>(shard_count), finish);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
