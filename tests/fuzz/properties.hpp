#pragma once

// What must hold for any input. Each check aborts if it does not.

#include <string_view>

namespace input::testing {

/// Line by line: remembered shapes change no result, and validity is what simdjson's DOM parser says.
void check_json(std::string_view text);
/// As a file: lines come in order, values are clean, and resuming changes nothing. Also as a message.
void check_reader(std::string_view text);
/// As a time, which agrees with cctz, and as a duration, which survives being written out.
void check_times(std::string_view text);

}  // namespace input::testing
