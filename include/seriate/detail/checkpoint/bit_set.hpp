// A set of record numbers. A container reads its words directly, to learn at little cost that a change is known.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace seriate::detail::checkpoint {

class bit_set {
 public:
  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }
  /// All members are below this.
  [[nodiscard]] std::size_t limit() const noexcept { return words_.size() * 64; }
  [[nodiscard]] const std::vector<std::uint64_t>& words() const noexcept { return words_; }

  [[nodiscard]] bool has(std::size_t index) const noexcept {
    return index < limit() && (words_[index / 64] & bit_of(index)) != 0;
  }

  void add(std::size_t index) {
    if (index >= limit()) words_.resize(index / 64 + 1);
    count_ += has(index) ? 0U : 1U;
    words_[index / 64] |= bit_of(index);
  }

  /// Returns whether it was there.
  bool remove(std::size_t index) noexcept {
    if (!has(index)) return false;
    words_[index / 64] &= ~bit_of(index);
    --count_;
    return true;
  }

  void exchange(std::size_t a, std::size_t b) {
    if (has(a) == has(b)) return;
    const std::size_t member = has(a) ? a : b;
    add(a + b - member);
    remove(member);
  }

  void add_all_below(std::size_t end) {
    words_.assign(end / 64, ~std::uint64_t{0});
    count_ = limit();
    for (std::size_t index = limit(); index < end; ++index) add(index);
  }

  /// The first member from `index` on, or `limit()`.
  [[nodiscard]] std::size_t next(std::size_t index) const noexcept {
    for (; index < limit(); index = (index | 63) + 1) {
      const std::uint64_t rest = words_[index / 64] >> index % 64;
      if (rest != 0) return index + static_cast<std::size_t>(std::countr_zero(rest));
    }
    return limit();
  }

 private:
  static std::uint64_t bit_of(std::size_t index) noexcept { return std::uint64_t{1} << index % 64; }

  std::vector<std::uint64_t> words_;
  std::size_t count_ = 0;
};

}  // namespace seriate::detail::checkpoint
