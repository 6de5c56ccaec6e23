#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "input/position.hpp"

namespace validator {

/// Named settings, such as {"--gap", "3 min"}, that must stay the same for a checkpoint to be of use.
using fingerprint = std::map<std::string, std::string>;

/// How far the input has been read.
struct input_cursor {
  /// One for each source. A Kafka partition's holds a `kafka::place`, with `line` one past its last message.
  std::vector<input::position> sources;
  bool ended = false;  ///< Everything has been judged.

  friend bool operator==(const input_cursor&, const input_cursor&) = default;

  void serialize(auto& archive, unsigned /*version*/) { archive & sources & ended; }
};

/// What a checkpoint holds besides a partition's state.
struct bookmark {
  fingerprint settings;
  input_cursor cursor;
  std::map<std::string, std::uint64_t> sink_positions;  ///< By sink, from before the outbox was published.

  friend bool operator==(const bookmark&, const bookmark&) = default;
  void serialize(auto& archive, unsigned /*version*/) { archive & settings & cursor & sink_positions; }
};

}  // namespace validator
