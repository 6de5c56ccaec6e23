#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace input {

struct file_status {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::chrono::nanoseconds modified{};
};

/// Nothing unless `path` is a regular file.
[[nodiscard]] std::optional<file_status> status_of(const std::string& path);

/// An open file or pipe. Failures throw `error`.
class file {
 public:
  /// "-" is standard input.
  explicit file(const std::string& path);
  file(file&& other) noexcept;
  file& operator=(file&& other) noexcept;
  ~file();

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Nothing for a pipe.
  [[nodiscard]] std::optional<file_status> status() const;

  /// The number of bytes read: 0 at the end, and nothing if a pipe is empty just now.
  [[nodiscard]] std::optional<std::size_t> read(std::span<char> into);
  void seek(std::uint64_t offset);
  /// Whether `bytes` are what stands just before `offset`.
  [[nodiscard]] bool holds(std::string_view bytes, std::uint64_t offset) const;
  /// Whether `read` would give something, after waiting for that for up to `patience`.
  bool ready(std::chrono::milliseconds patience) const;

 protected:
  /// Takes what `open` returned.
  file(std::string name, int descriptor);
  [[noreturn]] void fail(std::string_view action) const;

  std::string name_;
  int descriptor_;
};

}  // namespace input
