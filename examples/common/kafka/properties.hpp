#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

namespace kafka {

/// Its message never holds a secret.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One of librdkafka's settings.
struct property {
  std::string name;
  std::string value;
  std::string origin = "built in";  ///< For messages, which give a bad property's place but never its value.
};

/// Of two with the same name, the later counts.
using properties = std::vector<property>;

/// Reads `name=value` lines, skipping empty ones and those that start with `#`. An empty path gives no properties.
[[nodiscard]] properties read_properties(const std::filesystem::path& file);

/// `text`, with stars in place of the passwords, keys and tokens among `settings`.
[[nodiscard]] std::string without_secrets(std::string text, const properties& settings);

}  // namespace kafka
