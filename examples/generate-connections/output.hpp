#pragma once

// Where generated lines go.

#include <memory>
#include <string>
#include <string_view>

namespace traffic {

class output {
 public:
  output() = default;
  output(const output&) = delete;
  output& operator=(const output&) = delete;
  virtual ~output() = default;

  virtual void write(std::string_view key, std::string_view line) = 0;
  /// Throws unless all that was written has been stored.
  virtual void flush() = 0;
};

/// "-" is standard output. Keys are left out.
std::unique_ptr<output> open_file(const std::string& path);

std::unique_ptr<output> open_topic(const std::string& brokers, const std::string& topic, const std::string& properties);

}  // namespace traffic
