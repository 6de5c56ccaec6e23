// A stream belongs to one thread. To use more, give each shard a stream and deal the events out by key. Every producer
// is a source of every shard. It tells each how far it has come, even one that it has no events for, which would
// otherwise wait for it.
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

constexpr seriate::source_id producers = 3;
constexpr std::int64_t end_of_input = 100'000;

struct event {
  std::size_t user;
  std::int64_t time;
};

struct batch {
  seriate::source_id producer;
  std::vector<event> events;
  std::int64_t reached;  // The producer will send nothing from before this.
};

// Holds one batch, so a slow shard holds the producers back instead of filling memory.
class mailbox {
 public:
  void put(batch next) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !waiting_; });
    waiting_ = std::move(next);
    changed_.notify_all();
  }

  batch take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return waiting_.has_value(); });
    changed_.notify_all();
    return *std::exchange(waiting_, std::nullopt);
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<batch> waiting_;
};

// Returns how many sessions came out before the flush. It may not throw, or the producers would wait for ever.
std::size_t run_shard(mailbox* inbox) noexcept {
  seriate::stream visits{
      seriate::make_session_buffer<event>(&event::user, &event::time, seriate::evict::inactivity{100}),
      {.max_delay = 10}};
  for (seriate::source_id i = 0; i < producers; ++i) (void)visits.add_source();  // numbered from 0
  const auto on_session = [](auto& /*session*/) { /* runs on this shard's thread */ };
  for (seriate::source_id ended = 0; ended < producers;) {
    const batch next = inbox->take();
    visits.push_range(next.producer, next.events, on_session, [](const event& /*late*/) { /* counted in stats() */ });
    visits.reached(next.producer, next.reached, on_session);
    if (next.reached == end_of_input) ++ended;
  }
  const auto in_time = static_cast<std::size_t>(visits.stats().sessions);
  visits.flush(on_session);
  return in_time;
}

// In every 1,000 ticks, each of a producer's 50 users makes a visit. The first producer's users are all even.
void produce(seriate::source_id producer, std::vector<mailbox>* inboxes) {
  for (std::int64_t start = 0; start < end_of_input; start += 1'000) {
    std::vector<batch> dealt(inboxes->size(), {producer, {}, start + 1'000});
    for (std::int64_t i = 0; i < 250; ++i) {
      const auto user = producer * 1'000 + static_cast<std::size_t>(i / 5) * (producer == 0 ? 2 : 1);
      dealt[user % dealt.size()].events.push_back({user, start + (i ^ 1)});
    }
    for (std::size_t shard = 0; shard < dealt.size(); ++shard) (*inboxes)[shard].put(std::move(dealt[shard]));
  }
}

}  // namespace

int main() {
  std::vector<mailbox> inboxes(2);
  auto even = std::async(std::launch::async, run_shard, &inboxes.front());
  auto odd = std::async(std::launch::async, run_shard, &inboxes.back());
  std::vector<std::future<void>> threads(producers);
  for (seriate::source_id i = 0; i < producers; ++i) threads[i] = std::async(std::launch::async, produce, i, &inboxes);

  const std::pair sessions{even.get(), odd.get()};
  std::cout << "sessions by shard, before any flush: " << sessions.first << ' ' << sessions.second << '\n';
  return sessions.first == 10'000 && sessions.second == 5'000 ? 0 : 1;
}
