#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace input::testing {

/// A folder that goes away with the test.
class scratch_folder {
 public:
  scratch_folder() {
    if (::mkdtemp(root_.data()) == nullptr) throw std::runtime_error{"cannot make " + root_};
  }
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder() { std::filesystem::remove_all(root_); }

  [[nodiscard]] std::string path(const std::string& name) const { return root_ + "/" + name; }

  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view text, std::ios::openmode mode = std::ios::trunc) const {
    std::ofstream{path(name), std::ios::binary | mode} << text;
    return path(name);
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "seriate-XXXXXX";
};

}  // namespace input::testing
