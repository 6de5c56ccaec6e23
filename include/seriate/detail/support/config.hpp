// What differs between compilers, and how the library reports misuse.
#pragma once

#include <cassert>
#include <cstdlib>
#include <stdexcept>

/// Checks for a programmer's error. Define it before including the library to replace it.
#ifndef SERIATE_ASSERT
#define SERIATE_ASSERT(condition, message) assert((condition) && (message))
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SERIATE_INLINE [[gnu::always_inline]] inline
#define SERIATE_INLINE_LAMBDA __attribute__((always_inline))
#define SERIATE_NOINLINE [[gnu::noinline]]
#define SERIATE_COLD [[gnu::noinline, gnu::cold]]  // It seldom runs, so it is optimised for size, which is quicker.
#define SERIATE_UNROLL _Pragma("GCC unroll 8")
#else
#define SERIATE_INLINE inline
#define SERIATE_INLINE_LAMBDA
#define SERIATE_NOINLINE
#define SERIATE_COLD
#define SERIATE_UNROLL
#endif

namespace seriate::detail {

/// Throws `Error`, or aborts where exceptions are off.
template <class Error>
[[noreturn]] SERIATE_COLD void fail([[maybe_unused]] auto... message) {
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
  throw Error(message...);
#else
  std::abort();
#endif
}

/// Refuses a bad argument.
constexpr void require(bool condition, const char* message) {
  if (!condition) fail<std::invalid_argument>(message);
}

}  // namespace seriate::detail
