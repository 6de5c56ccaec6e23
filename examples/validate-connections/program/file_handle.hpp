// What the standard library can't do with a file: lock it, cut it, and know that it is on the disk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "input/file.hpp"

namespace validator {

/// Whoever was reading the output has gone, as `head` does.
class output_closed : public std::runtime_error {
 public:
  output_closed() : std::runtime_error("the output was closed") {}
};

/// A file to write, or a folder.
class file_handle : public input::file {
 public:
  /// Creates it if need be, and keeps what it holds.
  [[nodiscard]] static file_handle for_appending(const std::filesystem::path& path);
  [[nodiscard]] static file_handle for_reading(const std::filesystem::path& path);
  [[nodiscard]] static file_handle standard_output();

  /// Throws `output_closed` if it is a pipe without a reader.
  void write(std::string_view bytes);
  /// Throws `output_closed` if `write` would.
  void check_for_reader() const;
  void cut_to(std::uint64_t length);
  void sync();
  [[nodiscard]] std::uint64_t size() const { return status().value().size; }
  /// Whether `path` still leads to this file.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;

  // An exclusive lock, which ends with the process however that ends.
  [[nodiscard]] bool try_lock();
  void unlock() const noexcept;

 private:
  using file::file;
};

/// Makes the names in the folder durable.
void sync_folder(const std::filesystem::path& folder);

}  // namespace validator
