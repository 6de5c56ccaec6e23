#pragma once

// How traffic is written down.

#include <cstdint>
#include <string>
#include <string_view>

#include "traffic.hpp"

namespace traffic {

inline constexpr std::string_view csv_header = "client,time,step,result,ap";

/// The lines have no line end.
struct spelling {
  bool csv = false;         ///< else JSON Lines
  bool text_names = false;  ///< else MAC addresses
  bool unix_times = false;  ///< in milliseconds; else RFC 3339

  [[nodiscard]] std::string client(std::uint64_t number) const;
  [[nodiscard]] std::string line(const event& event) const;
  /// The validator's JSON line, without `id` and `partial`.
  [[nodiscard]] std::string line(const truth& truth) const;
};

}  // namespace traffic
