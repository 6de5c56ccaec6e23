// XXH3, compiled into the program so that there is no library to link. The program may use xxhash.h too, in its own
// way.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(XXH_INLINE_ALL) || defined(XXH_PRIVATE_API) || defined(XXH_IMPLEMENTATION)
// The program compiles xxHash in itself.
#include <xxhash.h>
#else
#ifdef XXH_VERSION_NUMBER
#define SERIATE_RESTORES_XXH_NAMES
#pragma push_macro("XXH_NAMESPACE")
#endif
#define XXH_INLINE_ALL
#include <xxhash.h>
#undef XXH_INLINE_ALL
#endif

namespace seriate::detail::snapshot {

using byte = unsigned char;

inline std::uint64_t checksum(const void* bytes, std::size_t size, std::uint64_t seed = 0) noexcept {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace seriate::detail::snapshot

// To compile itself in, xxhash.h puts a prefix on its functions and types. A program that had included it before has
// already used them without one, so they get their names back.
#ifdef SERIATE_RESTORES_XXH_NAMES
#undef SERIATE_RESTORES_XXH_NAMES
#pragma pop_macro("XXH_NAMESPACE")
#ifndef XXH_NAMESPACE
#define XXH_NAMESPACE
#endif
#undef XXH_IPREF
#define XXH_IPREF(name) name
#endif
