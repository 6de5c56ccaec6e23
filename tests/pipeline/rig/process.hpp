#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rig {

using strings = std::vector<std::string>;

[[nodiscard]] strings operator+(strings first, const strings& second);

/// Empty if there is no such file.
[[nodiscard]] std::string read_file(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, std::string_view text);
/// Only those that have their line end.
[[nodiscard]] strings lines_of(std::string_view text);

/// Returns as soon as the condition holds. It throws only after far longer than a loaded machine needs.
void wait_until(std::string_view what, const std::function<bool()>& condition);

/// A new folder, which goes with this object.
class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// A child process. It is killed when this object goes, and also if the test itself is killed.
class process {
 public:
  /// The program is looked up on PATH.
  explicit process(const strings& command);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  void tell(std::string_view text) const;
  void signal(int number) const;
  /// Returns once it has stopped.
  void freeze() const;
  [[nodiscard]] bool running();
  /// The exit status, or 128 plus the signal that ended it.
  int wait();
  /// Signals, and waits.
  int end_with(int number);

  [[nodiscard]] std::string output() const { return read_file(files_ / "out"); }
  [[nodiscard]] std::string errors() const { return read_file(files_ / "err"); }
  [[nodiscard]] bool has_logged(std::string_view text) const { return errors().find(text) != std::string::npos; }

 private:
  scratch_folder files_;
  int input_ = -1;
  pid_t id_ = -1;
  std::optional<int> status_;
};

}  // namespace rig
