// Runs the programs as a user does, for the tests here and in tests/pipeline.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

namespace harness {

using lines = std::vector<std::string>;

[[nodiscard]] std::string read_file(const std::filesystem::path& path);
[[nodiscard]] lines split_lines(std::string_view text);
[[nodiscard]] std::string join_lines(const lines& all);
[[nodiscard]] lines sorted(lines all);
/// The value of a member of a verdict, as it is written, less any quotes.
[[nodiscard]] std::string field(const std::string& verdict, const std::string& name);
/// The named members of each verdict, with spaces between them.
[[nodiscard]] lines fields(const std::string& verdicts, const lines& names);
/// Waits far longer than it should take, so that a loaded machine does no harm. False if it never became true.
[[nodiscard]] bool eventually(const std::function<bool()>& condition,
                              std::chrono::seconds patience = std::chrono::minutes(3));

/// A temporary folder, which is the working directory while it lives.
class scratch_folder {
 public:
  scratch_folder();
  scratch_folder(const scratch_folder&) = delete;
  scratch_folder& operator=(const scratch_folder&) = delete;
  ~scratch_folder();

 private:
  std::filesystem::path before_;
  std::filesystem::path path_;
};

void write_file(const std::filesystem::path& path, std::string_view text);
void append_to_file(const std::filesystem::path& path, std::string_view text);

struct ending {
  int status = 0;  ///< The exit status, or minus the signal that killed it.
  std::string out;
  std::string err;
};

/// A running program. Its standard input is a pipe, and its output goes to files in the working directory. It is killed
/// when this is destroyed, and also if the test itself is killed.
class process {
 public:
  enum class output { to_file, to_closed_pipe };

  /// `program` is one of this project's, or an absolute path.
  explicit process(const lines& arguments, const std::string& program = "validate-connections",
                   output where = output::to_file);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  void feed(std::string_view text) const;
  void close_input();
  void send(int signal) const;
  /// Sends SIGSTOP, and returns once it has stopped.
  void freeze() const;
  [[nodiscard]] bool has_ended();
  [[nodiscard]] ending wait();
  [[nodiscard]] std::string out() const { return read_file(name_ + ".out"); }
  [[nodiscard]] std::string err() const { return read_file(name_ + ".err"); }

 private:
  void reap(int options);

  std::string name_;
  pid_t id_ = 0;
  int input_ = -1;
  std::optional<int> status_;
};

/// Runs the validator to its end.
[[nodiscard]] ending validate(const lines& arguments, std::string_view input = "");
/// Runs generate-connections.
void generate(const lines& arguments);

[[nodiscard]] lines operator+(lines first, const lines& more);

}  // namespace harness
