#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "input/time_parser.hpp"
#include "spans.hpp"

namespace seriate::compare {

struct arrival {
  instant time;  ///< When the event happened.
  instant now;   ///< When it arrived. This never goes back.
  std::uint32_t key = 0;
  std::uint32_t row = 0;  ///< Orders events that arrived together.
};

struct trace {
  std::string name;
  std::vector<arrival> events{};  ///< In arrival order.
  std::size_t keys = 0;
  std::uint64_t bad_lines = 0;
  bool has_arrival_times = false;  ///< If not, `now` is `newest_times`.
};

struct trace_format {
  std::string key_field = "key";
  std::string time_field = "time";
  std::string arrival_field{};  ///< Empty if there is none, and the rows are in arrival order.
  input::time_options times{};
  std::vector<std::string> patterns{};
};

/// Reports bad lines to `log`. Throws `input::error` if the file can't be read or has no events.
[[nodiscard]] trace read_trace(const std::string& path, const trace_format& format, std::ostream& log);

/// Short sessions from keys that come back, over a network that now and then holds events up for long.
[[nodiscard]] trace generate_trace(std::size_t events, std::uint64_t seed);

/// For each event, the newest time up to it, leaving out the stray times of a clock that is far ahead.
[[nodiscard]] std::vector<instant> newest_times(const std::vector<arrival>& events);

}  // namespace seriate::compare
