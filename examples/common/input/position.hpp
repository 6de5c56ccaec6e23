#pragma once

#include <boost/serialization/string.hpp>
#include <boost/serialization/version.hpp>
#include <chrono>
#include <cstdint>
#include <string>

namespace input {

/// A place between two lines of a file, from which a later process can go on.
struct position {
  std::uint64_t offset = 0;  ///< The bytes before it.
  std::uint64_t line = 0;    ///< The lines before it.
  std::uint64_t digest = 0;  ///< A hash of all those bytes, if the reader is resumable.
  std::uint64_t inode = 0;   ///< Finds the file again after it has been rotated.
  std::string layout{};      ///< The CSV header, "{" for a file with none, or empty while that is not known.
  /// For the caller to keep its `time_parser::previous` in.
  std::chrono::sys_time<std::chrono::nanoseconds> last_time{std::chrono::nanoseconds::min()};

  friend bool operator==(const position&, const position&) = default;

  void serialize(auto& archive, unsigned version) {
    archive & offset & line & digest & inode & layout;
    if (version > 0) archive & last_time;
  }
};

}  // namespace input

BOOST_CLASS_VERSION(input::position, 1)
