#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <mutex>
#include <utility>

namespace validator {

/// A few items that go round: a thread of its own fills them, while its owner uses those that are filled.
template <class Item>
class conveyor {
 public:
  /// `fill` replaces an item's contents, and returns whether another is to follow.
  explicit conveyor(std::function<bool(Item&)> fill)
      : filler_(std::async(std::launch::async, [this, fill = std::move(fill)] { run(fill); })) {}
  conveyor(const conveyor&) = delete;
  conveyor& operator=(const conveyor&) = delete;
  ~conveyor() {
    change([&] { stopped_ = true; });
  }

  /// The next item, which is valid until the next call, or null after the last. Throws what `fill` threw.
  [[nodiscard]] const Item* next() {
    change([&] { returned_ = taken_; });
    if (await([&] { return taken_ != filled_ || stopped_; }, [&] { return taken_ != filled_; })) {
      return &items_[taken_++ % items_.size()].item;
    }
    if (filler_.valid()) filler_.get();
    return nullptr;
  }

 private:
  void run(const std::function<bool(Item&)>& fill) try {
    while (await([&] { return filled_ - returned_ < items_.size() || stopped_; }, [&] { return !stopped_; })) {
      const bool more = fill(items_[filled_ % items_.size()].item);
      change([&] {
        ++filled_;
        stopped_ |= !more;
      });
    }
  } catch (...) {
    change([&] { stopped_ = true; });
    throw;
  }

  void change(auto action) {
    const std::scoped_lock lock(mutex_);
    action();
    changed_.notify_one();
  }

  /// Waits for `condition`, and then answers `question`.
  bool await(auto condition, auto question) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, condition);
    return question();
  }

  /// No two share a cache line.
  struct alignas(128) place {
    Item item;
  };

  std::array<place, 4> items_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t taken_ = 0;
  std::size_t returned_ = 0;
  bool stopped_ = false;
  std::future<void> filler_;  // It is last, so that its thread starts after the rest and ends before it.
};

}  // namespace validator
