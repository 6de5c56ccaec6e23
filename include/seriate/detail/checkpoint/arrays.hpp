// Arrays with an element for each record of a container.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <seriate/detail/memory/paged_array.hpp>
#include <seriate/detail/support/config.hpp>
#include <seriate/detail/support/hints.hpp>

namespace seriate::detail::checkpoint {

class bit_set {
 public:
  [[nodiscard]] std::size_t count() const noexcept { return count_; }
  [[nodiscard]] std::size_t size() const noexcept { return words_.size() * 64; }

  [[nodiscard]] const std::vector<std::uint64_t>& words() const noexcept { return words_; }

  [[nodiscard]] SERIATE_INLINE bool has(std::size_t index) const noexcept {
    return index / 64 < words_.size() && (words_[index / 64] >> index % 64 & 1) != 0;
  }

  SERIATE_INLINE void add(std::size_t index) {
    if (index / 64 >= words_.size()) [[unlikely]] {
      grow_and_add(index);
      return;
    }
    std::uint64_t& word = words_[index / 64];
    count_ += ~word >> index % 64 & 1;
    word |= std::uint64_t{1} << index % 64;
  }

  /// Returns whether it was there.
  SERIATE_INLINE bool remove(std::size_t index) noexcept {
    if (!has(index)) return false;
    words_[index / 64] &= ~(std::uint64_t{1} << index % 64);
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
    count_ = size();
    for (std::size_t index = size(); index < end; ++index) add(index);
  }

  /// The first member from `index` on, or `size()`.
  [[nodiscard]] SERIATE_INLINE std::size_t next(std::size_t index) const noexcept {
    for (; index < size(); index = (index | 63) + 1) {
      const std::uint64_t rest = words_[index / 64] >> index % 64;
      if (rest != 0) return index + static_cast<std::size_t>(std::countr_zero(rest));
    }
    return size();
  }

 private:
  SERIATE_NOINLINE void grow_and_add(std::size_t index) {
    words_.resize(index / 64 + 1);
    words_.back() = std::uint64_t{1} << index % 64;
    ++count_;
  }

  std::vector<std::uint64_t> words_;
  std::size_t count_ = 0;
};

}  // namespace seriate::detail::checkpoint
