#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "input/time_parser.hpp"
#include "spans.hpp"

namespace seriate::compare {

struct trace {
  std::string name;
  std::vector<arrival> events{};                                 ///< In arrival order.
  std::vector<std::string> keys{};                               ///< By number.
  std::shared_ptr<std::set<std::string, std::less<>>> labels{};  ///< What the events point to.
  std::uint64_t bad_lines = 0;
  bool has_arrival_times = false;  ///< If not, `now` is an estimate.
};

struct trace_format {
  std::string key_field = "key";
  std::string time_field = "time";
  std::string arrival_field{};  ///< Empty if there is none, and the rows are in arrival order.
  std::string label_field{};
  input::time_options times{};
  std::vector<std::string> patterns{};
};

/// Reports bad lines to `log`. Throws `input::error` if the file can't be read or has no events.
[[nodiscard]] trace read_trace(const std::string& path, const trace_format& format, std::ostream& log);

/// Short sessions from keys that come back, over a network that now and then holds events up for long.
[[nodiscard]] trace generate_trace(std::size_t events, std::uint64_t seed);

}  // namespace seriate::compare
