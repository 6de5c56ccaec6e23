// Random schedules that replay from a seed, on any standard library.
//
// SERIATE_SEED=n runs that seed alone and prints each step as it happens. SERIATE_SEEDS=n runs n times as many.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <ostream>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>

namespace model {

/// The library and its model disagree.
struct mismatch : std::runtime_error {
  using runtime_error::runtime_error;
};

/// What the callbacks throw on purpose.
struct interruption {};

inline void check(bool holds, const char* claim) {
  if (!holds) throw mismatch(std::string("expected that ") + claim);
}

template <class T>
void check_equal(const T& actual, const std::type_identity_t<T>& expected, const char* subject) {
  if (actual == expected) return;
  std::ostringstream message;
  message << subject << " is " << actual << ", and the model has " << expected;
  throw mismatch(message.str());
}

/// One seed's source of choices, and its record of what was done.
class trial {
 public:
  trial(std::uint64_t seed, std::ostream* log) : engine_(seed), log_(log) {}

  std::uint64_t up_to(std::uint64_t most) { return most == UINT64_MAX ? engine_() : engine_() % (most + 1); }
  std::uint64_t below(std::uint64_t bound) { return engine_() % bound; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  template <class... Words>
  void note(const Words&... words) {
    if (log_ != nullptr) ((*log_ << words << ' '), ...) << '\n';
  }

 private:
  std::mt19937_64 engine_;
  std::ostream* log_;
};

/// Returns "" if every seed passes, and otherwise the first that fails, with its schedule and its fault.
std::string first_failure(unsigned seeds, const std::function<void(trial&)>& run);

}  // namespace model
