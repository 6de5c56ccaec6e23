// A buffer belongs to one thread. To use more, give each its own buffer and deal the events out by key. One watermark
// serves them all: it travels with each batch, so a shard with no traffic still closes its sessions.
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <future>
#include <iostream>
#include <mutex>
#include <optional>
#include <seriate/seriate.hpp>
#include <utility>
#include <vector>

namespace {

struct event {
  std::uint64_t user;
  std::int64_t time;
};

struct batch {
  std::vector<event> events;
  std::int64_t watermark = 0;
  bool is_last = false;
};

// Holds one batch, so a slow shard holds the reader back instead of filling memory.
class mailbox {
 public:
  void put(batch next) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiting_; });
    waiting_ = std::move(next);
    changed_.notify_one();
  }

  batch take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.has_value(); });
    changed_.notify_one();
    return *std::exchange(waiting_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<batch> waiting_;
};

// It may not throw, or the reader would wait for it for ever.
seriate::stats run_shard(mailbox* inbox) noexcept {
  auto buffer = seriate::make_session_buffer<event>(&event::user, &event::time, seriate::evict::inactivity{100});
  const auto on_session = [](auto& /*session*/) { /* runs on this shard's thread */ };
  for (batch next; !next.is_last;) {
    next = inbox->take();
    buffer.push_range(next.events, [](const event& /*late*/) { /* counted in stats() */ });
    buffer.advance(next.watermark, on_session);
  }
  buffer.flush(on_session);
  return buffer.stats();
}

// Each user comes back every 10,000 ticks for five events, which arrive backwards.
event event_at(std::int64_t position) {
  return {static_cast<std::uint64_t>(position / 5 % 2'000), position - 2 * (position % 5)};
}

void run(std::size_t shards) {
  std::vector<mailbox> inboxes(shards);
  std::vector<std::future<seriate::stats>> workers;
  workers.reserve(shards);
  for (mailbox& inbox : inboxes) workers.push_back(std::async(std::launch::async, run_shard, &inbox));

  constexpr std::int64_t total = 100'000;
  constexpr std::int64_t batch_size = 4'000;
  seriate::watermark<std::int64_t> mark{{.max_delay = 10}};
  for (std::int64_t start = 0; start < total; start += batch_size) {
    std::vector<std::vector<event>> dealt(shards);
    for (std::int64_t position = start; position < start + batch_size; ++position) {
      const event e = event_at(position);
      mark.observe(e.time);
      dealt[e.user % shards].push_back(e);
    }
    for (std::size_t i = 0; i < shards; ++i) {
      inboxes[i].put({std::move(dealt[i]), mark.value(), start + batch_size == total});
    }
  }

  std::cout << "sessions by shard:";
  for (auto& worker : workers) std::cout << ' ' << worker.get().sessions;
  std::cout << '\n';
}

}  // namespace

int main() {
  for (const std::size_t shards : {1U, 2U, 4U}) run(shards);
}
