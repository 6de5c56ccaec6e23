#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <future>
#include <mutex>
#include <utility>

namespace validator {

/// Hands out a series of batches. While the caller works on one, a second thread fills the next few.
template <class Batch>
class relay {
 public:
  /// `fill` replaces a batch's contents, and says whether another follows. The caller's own thread fills the first, so
  /// that a short series needs no other, and unless it `works_ahead` all the rest too.
  relay(std::function<bool(Batch&)> fill, bool works_ahead) : fill_(std::move(fill)), works_ahead_(works_ahead) {}
  relay(const relay&) = delete;
  relay& operator=(const relay&) = delete;
  ~relay() {
    change([&] { abandoned_ = true; });
  }

  /// Valid until the next call, and null after the last. Throws what `fill` threw.
  const Batch* next() {
    if (!filler_.valid()) {
      if (ended_) return nullptr;
      ended_ = !fill_(slots_[0].batch);
      if (works_ahead_ && !ended_) filler_ = std::async(std::launch::async, &relay::fill_the_rest, this);
      return &slots_[0].batch;
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return ended_ || taken_ < filled_; });
    if (taken_ == filled_) return lock.unlock(), filler_.get(), nullptr;
    if (filled_ - taken_ == slots_.size() / 2) changed_.notify_one();
    return &slots_[taken_++ % slots_.size()].batch;
  }

 private:
  struct alignas(128) slot {  // Two threads never write to one cache line.
    Batch batch;
  };

  void change(const auto& how) {
    std::unique_lock lock(mutex_);
    how();
    lock.unlock();
    changed_.notify_one();
  }

  void fill_the_rest() try {
    for (bool more = true; more;) {
      more = fill_(slots_[filled_ % slots_.size()].batch);
      change([&] { ++filled_, ended_ = !more; });
      // Waking a thread is slow, so once the slots are full this one sleeps until half are free.
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return abandoned_ || !more || filled_ - taken_ < slots_.size() - 1; });
      if (abandoned_) return;
    }
  } catch (...) {
    change([&] { ended_ = true; });
    throw;
  }

  std::array<slot, 8> slots_;
  std::function<bool(Batch&)> fill_;
  bool works_ahead_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 1;
  std::size_t taken_ = 1;
  bool ended_ = false;
  bool abandoned_ = false;
  std::future<void> filler_;  // It is last, so that its thread ends before the rest is destroyed.
};

}  // namespace validator
