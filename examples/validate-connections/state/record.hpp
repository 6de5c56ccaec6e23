#pragma once

#include <cstdint>

#include "judging/judge.hpp"
#include "parsing/mac_address.hpp"
#include "state/name_table.hpp"

namespace validator {

/// A client in eight bytes: its MAC address, or the number of its name plus `named`.
struct client_id {
  static constexpr std::uint64_t named = std::uint64_t{1} << 48;
  std::uint64_t bits = 0;

  [[nodiscard]] name_id name() const { return bits < named ? name_id::none : static_cast<name_id>(bits - named); }
  void serialize(auto& archive, unsigned /*version*/) { archive & bits; }
};

/// An event as the buffer holds it.
struct record {
  instant time{};
  client_id client{};
  name_id ap = name_id::none;
  std::uint32_t arrival = 0;  ///< Its place in the input, modulo 2^32.
  std::uint32_t notes = 0;    ///< Its role in two bits, its source in ten, and twenty in which 0.1.0 kept a size.
  step_index step = 0;
  bool ok = true;
  bool after_cut = false;   ///< Events of the same attempt may have been judged without it.
  bool may_repeat = false;  ///< A copy of it may have been judged.

  [[nodiscard]] validator::role role() const { return static_cast<validator::role>(notes >> 30); }
  /// Modulo 1,024.
  [[nodiscard]] std::size_t source() const { return notes >> 20 & 1023; }
  void note(validator::role role, std::size_t source) {
    notes = static_cast<std::uint32_t>(role) << 30 | static_cast<std::uint32_t>(source & 1023) << 20;
  }

  /// Checkpoints copy records bitwise, and only compare this list with 0.1.0's, where `may_repeat` was a spare byte.
  void serialize(auto& archive, unsigned /*version*/) {
    archive & time & client & ap & arrival & notes & step & ok & after_cut;
  }
};

}  // namespace validator
