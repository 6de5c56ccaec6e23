#pragma once

#include <cstdint>
#include <string_view>

namespace validator {

/// A name with its hash, which the thread that parses works out for the one that files it. The hash differs from run to
/// run, so that nobody can choose names that collide.
struct hashed_name {
  hashed_name() = default;
  explicit hashed_name(std::string_view name);

  std::string_view text;
  std::uint32_t hash = 0;
};

}  // namespace validator
