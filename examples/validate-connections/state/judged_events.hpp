#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <boost/unordered/unordered_flat_set.hpp>
#include <seriate/row_table.hpp>

#include "judging/verdict.hpp"

namespace validator {

/// Recognises the events that were judged last, by a *mark* of eight bytes that follows from the client and the time.
/// The marks fill two halves in turn, and a half is emptied when its turn comes again.
class judged_events {
 public:
  /// With their index, the marks take up to a sixteenth of the memory limit.
  explicit judged_events(std::size_t memory_limit) : half_size_(std::min<std::size_t>(memory_limit >> 10, 1'500'000)) {}

  void add(std::uint64_t client, instant time) {
    if (halves_[turn_].size >= half_size_) {
      turn_ = 1 - turn_;
      lose(halves_[turn_].newest);
      halves_[turn_] = {};
    }
    half& into = halves_[turn_];
    if (into.size % page_size == 0) into.pages.emplace_back();
    into.pages.edit(into.size / page_size)[into.size % page_size] = mark_of(client, time);
    ++into.size;
    into.newest = std::max(into.newest, time);
  }

  [[nodiscard]] bool contains(std::uint64_t client, instant time) const {
    return std::ranges::any_of(halves_, [&](const half& each) {
      for (auto& at = each.indexed; at < each.size; ++at) each.index.insert(each.pages[at / page_size][at % page_size]);
      return each.index.contains(mark_of(client, time));
    });
  }

  /// Events up to this time may have been judged, though they have no mark.
  [[nodiscard]] instant lost_until() const { return lost_until_; }
  void lose(instant until) { lost_until_ = std::max(lost_until_, until); }

  void serialize(auto& archive, unsigned /*version*/) { archive& halves_[0] & halves_[1] & turn_ & lost_until_; }

 private:
  static constexpr std::size_t page_size = 64;

  struct half {
    seriate::row_table<std::array<std::uint64_t, page_size>> pages;  // A checkpoint writes only the new ones.
    std::size_t size = 0;
    instant newest = instant::min();
    // Most streams never ask, so the index is only filled when one does.
    mutable boost::unordered_flat_set<std::uint64_t> index;
    mutable std::size_t indexed = 0;

    void serialize(auto& archive, unsigned /*version*/) { archive & pages & size & newest; }
  };

  /// The factor scatters clients whose numbers are close, so that no likely span of time makes up their difference.
  static std::uint64_t mark_of(std::uint64_t client, instant time) {
    return client * 0x9e37'79b9'7f4a'7c15 + static_cast<std::uint64_t>(time.time_since_epoch().count());
  }

  std::size_t half_size_;
  std::array<half, 2> halves_;
  std::size_t turn_ = 0;
  instant lost_until_ = instant::min();
};

}  // namespace validator
