#pragma once

namespace validator {

/// From now on the first SIGINT or SIGTERM asks for a clean end, and a later one ends the process at once. A closed
/// pipe becomes an error of `write`.
void catch_stop_signals();

/// The signal that asked for the end, or 0.
[[nodiscard]] int stop_signal();

}  // namespace validator
