#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include <gtest/gtest.h>

#include <seriate/snapshot/error.hpp>

/// Whether `action` throws a snapshot_error with this cause, and with these words in its message.
inline testing::AssertionResult refuses(const std::function<void()>& action, seriate::snapshot_fault cause,
                                        const std::string& words = "") {
  try {
    action();
  } catch (const seriate::snapshot_error& error) {
    const bool right = error.cause() == cause && std::string(error.what()).find(words) != std::string::npos;
    return testing::AssertionResult(right) << "it says: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}
