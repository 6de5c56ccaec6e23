#pragma once

#include <chrono>
#include <cstdint>
#include <tuple>

#include "judging/client.hpp"
#include "judging/steps.hpp"

namespace validator {

using instant = std::chrono::sys_time<std::chrono::nanoseconds>;
using duration = std::chrono::nanoseconds;

/// An event as the buffer holds it.
struct record {
  instant time{};
  client_id client{};
  name_id ap = name_id::none;
  std::uint32_t arrival = 0;     ///< Its place in the input, modulo 2^32.
  std::uint32_t name_bytes = 0;  ///< The memory of the names that were new with it.
  step_index step = 0;
  bool ok = true;
  bool straggler = false;   ///< It came behind the watermark.
  std::uint8_t unused = 0;  ///< Checkpoints copy records bitwise, so there is no padding.

  /// Makes the buffer's memory limit count the names too.
  [[nodiscard]] std::size_t heap_bytes() const { return name_bytes; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & time & client & ap & arrival & name_bytes & step & ok & straggler;
  }
};
static_assert(sizeof(record) <= 32);

/// Orders a client's events of equal time: by step, then `fail` before `ok`. The access point comes last, only so that
/// duplicates are neighbours.
struct tie_order {
  bool operator()(const record& a, const record& b) const {
    return std::tie(a.step, a.ok, a.ap) < std::tie(b.step, b.ok, b.ap);
  }
};

/// Whether only the access point could tell two of a client's events apart.
inline bool is_tie(const record& a, const record& b) { return a.time == b.time && a.step == b.step && a.ok == b.ok; }

/// Whether two of a client's events are equal in every field.
inline bool is_duplicate(const record& a, const record& b) { return is_tie(a, b) && a.ap == b.ap; }

}  // namespace validator
