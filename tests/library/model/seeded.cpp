#include "seeded.hpp"

#include <cmath>
#include <cstdlib>
#include <iostream>

namespace model {
namespace {

std::string from_environment(const char* name, const char* otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : otherwise;
}

std::string fault_of(std::uint64_t seed, std::ostream* log, const std::function<void(trial&)>& run) {
  try {
    trial choices(seed, log);
    run(choices);
    return "";
  } catch (const std::exception& fault) {
    return "SERIATE_SEED=" + std::to_string(seed) + ": " + fault.what();
  }
}

std::string ending_of(const std::string& schedule) {
  constexpr std::size_t longest = 8000;
  return schedule.size() <= longest ? schedule : "..." + schedule.substr(schedule.size() - longest);
}

}  // namespace

std::string first_failure(unsigned seeds, const std::function<void(trial&)>& run) {
  if (const auto seed = std::stoull(from_environment("SERIATE_SEED", "0")); seed != 0)
    return fault_of(seed, &std::cerr, run);

  const auto last = static_cast<std::uint64_t>(std::ceil(seeds * std::stod(from_environment("SERIATE_SEEDS", "1"))));
  for (std::uint64_t seed = 1; seed <= last; ++seed) {
    std::cout << "\rseed " << seed << ' ' << std::flush;  // A crash leaves its seed behind too.
    if (std::string fault = fault_of(seed, nullptr, run); !fault.empty()) {
      std::ostringstream schedule;
      fault_of(seed, &schedule, run);
      std::cout << '\n' << ending_of(schedule.str());
      return fault;
    }
  }
  std::cout << '\n';
  return "";
}

}  // namespace model
