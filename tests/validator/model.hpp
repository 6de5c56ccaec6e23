// The rules of docs/programs/validator.md, word for word and with no thought of speed. It shares no code with the
// validator, and knows nothing of sessions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace model {

struct step {
  std::string name;
  int stage;
  bool required;
};

/// Times are whole seconds.
struct rules {
  std::vector<step> steps;
  std::int64_t gap;
  std::int64_t max_attempt;
};

inline constexpr int ending = -1;

enum class role { plain, started, renewed };

struct event {
  std::string client;
  std::int64_t time;
  int step;  ///< Or `ending`.
  bool ok;
  std::string ap;  ///< "west", or with a radio, "west/1".
  model::role role = role::plain;

  friend auto operator<=>(const event&, const event&) = default;
};

struct findings {
  /// "start client ap verdict step duration_ms failures partial", in the order of the output.
  std::vector<std::string> verdicts;
  std::size_t duplicates = 0;
  std::size_t unattached = 0;
};

/// Times must be within the first day of 1970.
[[nodiscard]] findings judge(const std::vector<event>& events, const rules& by);

}  // namespace model
