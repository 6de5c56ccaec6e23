// Runs the contenders of a row, each time in a new process.
#pragma once

#include <cstdint>
#include <optional>
#include <regex>
#include <string_view>
#include <vector>

#include "harness/row.hpp"

namespace bench {

struct settings {
  double scale = 1;
  std::optional<int> rounds;
  std::uint64_t seed = 1;
  std::regex engines{""};
};

struct result {
  std::string_view engine;
  measurement best;
};

// The best round of each chosen engine, in the row's order. Throws if one crashes or their outputs differ.
std::vector<result> contest(const row& entry, const settings& chosen);

}  // namespace bench
