#pragma once

#include <cstdint>

namespace input {

/// A place between two lines of a file, from which a later process can go on.
struct position {
  std::uint64_t offset = 0;  ///< The bytes before it.
  std::uint64_t line = 0;    ///< The lines before it.
  std::uint64_t digest = 0;  ///< A hash of all those bytes, if the reader is resumable.

  friend bool operator==(const position&, const position&) = default;

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & offset & line & digest;
  }
};

}  // namespace input
