#pragma once

// How traffic is written down.

#include <cstdint>
#include <string>
#include <string_view>

#include "traffic.hpp"

namespace traffic {

inline constexpr std::string_view csv_header = "client,time,step,result,ap";

/// Each member appends to `out`, with no line end.
struct spelling {
  bool csv = false;         ///< else JSON Lines
  bool text_names = false;  ///< else MAC addresses
  bool unix_times = false;  ///< in milliseconds; else RFC 3339

  void write_client(std::string& out, std::uint64_t client) const;
  void write(std::string& out, const event& event) const;
  /// The validator's JSON line, without `id` and `partial`.
  void write(std::string& out, const truth& truth) const;
};

}  // namespace traffic
