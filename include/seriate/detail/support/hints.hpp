// Hints to the processor and the compiler. None changes a result.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

inline constexpr std::size_t cache_line = 64;

/// Asks for the cache line that is `offset` bytes after `address`, which need not exist.
SERIATE_INLINE void prefetch([[maybe_unused]] const void* address, [[maybe_unused]] std::size_t offset = 0) noexcept {
#if defined(__GNUC__)
  // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave an object
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + offset));
  __asm__ volatile("");  // Or GCC finds that a function that only prefetches has no effect, and drops the call.
#endif
}

template <std::size_t Bytes>
SERIATE_INLINE void prefetch_bytes(const void* address, std::size_t offset = 0) noexcept {
  SERIATE_UNROLL
  for (std::size_t line = 0; line < Bytes; line += cache_line) detail::prefetch(address, offset + line);
}

/// Hides where a value came from, so that the choice that made it is not merged into a branch and mispredicted.
template <class T>
SERIATE_INLINE T opaque(T value) noexcept {
#if defined(__GNUC__) && !defined(__clang_analyzer__)
  __asm__("" : "+r"(value));
#endif
  return value;
}

/// `condition ? a : b`, which stays a conditional move whatever is then done with the result.
template <class T>
SERIATE_INLINE T choose(bool condition, T a, T b) noexcept {
  a = detail::opaque(a);
  b = detail::opaque(b);
  return detail::opaque(condition ? a : b);
}

/// Unlike `std::min` and `std::max`, which return references, these reliably compile to conditional moves.
template <std::unsigned_integral T>
SERIATE_INLINE constexpr T lesser(T a, T b) noexcept {
  return a < b ? a : b;
}

template <std::unsigned_integral T>
SERIATE_INLINE constexpr T greater(T a, T b) noexcept {
  return a < b ? b : a;
}

}  // namespace seriate::detail
