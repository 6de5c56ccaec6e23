#pragma once

namespace validator {

/// Starts fetching the cache line at `address`.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  __asm__ volatile("");  // Or GCC finds that a function that only prefetches has no effect, and drops the call.
}

}  // namespace validator
