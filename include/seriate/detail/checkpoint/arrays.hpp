// Arrays with an element for each record of a container.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/config.hpp>
#include <seriate/detail/support/hints.hpp>

namespace seriate::detail::checkpoint {

/// An array that grows without moving what it holds, which would be a pause. Elements start as `T{}`.
template <class T>
class paged_array : pinned {
 public:
  ~paged_array() { forget_from(0); }

  [[nodiscard]] std::size_t size() const noexcept { return pages_.size() * page_length; }

  SERIATE_INLINE T& operator[](std::size_t index) {
    while (index >= size()) [[unlikely]] {
      grow();
    }
    return pages_[index / page_length][index % page_length];
  }

  SERIATE_INLINE void prefetch(std::size_t index) const noexcept {
    if (index < size()) detail::prefetch(pages_[index / page_length] + index % page_length);
  }

  /// Frees the allocations that lie wholly at or after `end`.
  void forget_from(std::size_t end) noexcept {
    while (size() != 0 && size() - allocation_at(size() - 1) >= end) {
      const std::size_t length = allocation_at(size() - 1);
      const std::size_t kept = (size() - length) / page_length;
      detail::deallocate(std::allocator<T>(), pages_[kept], length);
      pages_.resize(kept);
    }
  }

 private:
  static constexpr std::size_t page_length = 512;
  static constexpr std::size_t huge_length = huge_page / sizeof(T);
  static_assert(huge_length % page_length == 0 && std::is_trivially_destructible_v<T>);

  /// Once the array is large, it grows by huge pages, which cost far fewer page faults.
  static std::size_t allocation_at(std::size_t index) noexcept {
    return index < huge_length ? page_length : huge_length;
  }

  SERIATE_NOINLINE void grow() {
    const std::size_t length = allocation_at(size());
    pages_.reserve(std::bit_ceil(pages_.size() + length / page_length));
    T* const memory = detail::allocate<T>(std::allocator<T>(), length);
    std::uninitialized_value_construct_n(memory, length);
    for (std::size_t at = 0; at < length; at += page_length) pages_.push_back(memory + at);
  }

  std::vector<T*> pages_;
};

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
