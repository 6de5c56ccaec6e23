#pragma once

// Tests wait for conditions, and never for a time that should be enough. Each wait throws if it has to give up.

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#include "harness.hpp"

namespace rig {

using namespace harness;

inline void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto check_at_leisure = [&] {  // most conditions read files or ask a server
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{40});
    return false;
  };
  if (!eventually(check_at_leisure, std::chrono::seconds{90}))
    throw std::runtime_error{"gave up waiting until " + what};
}

[[nodiscard]] inline bool has_logged(const process& program, const std::string& text) {
  return program.err().find(text) != std::string::npos;
}

inline void wait_for_log(const process& program, const std::string& text) {
  wait_until("a program logs \"" + text + '"', [&] { return has_logged(program, text); });
}

/// Waits for the program to end.
inline int status_of(process& program) {
  wait_until("a program ends", [&] { return program.has_ended(); });
  return program.wait().status;
}

inline int end_with(process& program, int signal) {
  program.send(signal);
  return status_of(program);
}

}  // namespace rig
