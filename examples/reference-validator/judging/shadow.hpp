#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "judging/judge.hpp"

namespace validator {

/// What judging in arrival order would have got wrong.
struct shadow_counts {
  std::uint64_t compared = 0;  ///< Attempts; none without `--shadow`.
  std::uint64_t false_successes = 0;
  std::uint64_t false_failures = 0;

  shadow_counts& operator+=(const shadow_counts& other);

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & compared & false_successes & false_failures;
  }
};

/// Judges sessions once more, as a program without a buffer would: by the same rules, but in arrival order.
class shadow_judge {
 public:
  /// A success in arrival order is credited to the true attempt that its opening event belongs to. That is a false
  /// success if the attempt did not succeed; a true success that gets no credit is a false failure.
  [[nodiscard]] shadow_counts compare(std::span<const record> session, std::span<const judged_attempt> attempts,
                                      const step_plan& steps);

 private:
  void list_arrivals(std::span<const record> session);
  void find_successes(std::span<const record> session, const step_plan& steps);

  // Positions in the session. They are members only to keep their memory.
  std::vector<std::size_t> arrivals_;
  std::vector<std::size_t> success_openers_;
};

}  // namespace validator
