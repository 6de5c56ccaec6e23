#include "parsing/hashed_name.hpp"

#include <random>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace validator {

hashed_name::hashed_name(std::string_view name) : text(name) {
  static const std::uint64_t seed = std::random_device{}();
  hash = static_cast<std::uint32_t>(XXH3_64bits_withSeed(name.data(), name.size(), seed));
}

}  // namespace validator
