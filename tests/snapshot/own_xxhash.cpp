// A program that uses xxhash.h itself, in the way that WAY selects. It returns 0 if its hashes and the library's agree.
#include <cstdint>

#ifndef WAY
#define WAY 1
#endif

#if WAY == 2
#define XXH_INLINE_ALL
#elif WAY == 3
#define XXH_STATIC_LINKING_ONLY
#define XXH_IMPLEMENTATION
#endif

#if WAY <= 3
#include <xxhash.h>
namespace {
XXH3_state_t* const made_before = XXH3_createState();
}
#endif

#include <seriate/detail/snapshot/checksum.hpp>

#if defined(XXH_INLINE_ALL) && WAY != 2
#error "XXH_INLINE_ALL has leaked"
#endif

#if WAY == 5
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>  // NOLINT(readability-duplicate-include)

int main() {
#if WAY <= 3
  XXH3_state_t* const state = made_before;
#else
  XXH3_state_t* const state = XXH3_createState();
#endif
  const unsigned char bytes[] = "some bytes";
  XXH3_64bits_reset(state);
  XXH3_64bits_update(state, bytes, sizeof bytes);
  const std::uint64_t own = XXH3_64bits_digest(state);
  XXH3_freeState(state);
  return own == seriate::detail::snapshot::checksum(bytes, sizeof bytes) ? 0 : 1;
}
