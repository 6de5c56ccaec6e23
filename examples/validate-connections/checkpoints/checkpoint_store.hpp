#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>

namespace validator {

/// One partition's numbered checkpoints, in a folder of their own.
///
/// The numbers fence off a process that has lost the partition without knowing it: of two that have loaded checkpoint
/// n, only one can save n + 1. No lock is involved, so a frozen process holds nobody up.
class checkpoint_store {
 public:
  /// Makes the folder if need be.
  explicit checkpoint_store(std::filesystem::path folder);

  /// Opens the newest checkpoint, if there is one, and goes on from its number.
  [[nodiscard]] std::optional<std::ifstream> open_newest();

  /// Has `write` make a durable file at the path it is given, makes that the next checkpoint, and removes older ones.
  /// False if that number or a higher one exists: another process owns the partition.
  [[nodiscard]] bool save_next(const std::function<void(const std::filesystem::path&)>& write);

  /// Removes what the current checkpoint has made useless.
  void remove_older() const;

  /// The checkpoint that was last opened or saved.
  [[nodiscard]] std::filesystem::path current() const { return path_of(number_); }
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

 private:
  [[nodiscard]] std::filesystem::path path_of(std::uint64_t number) const;
  [[nodiscard]] std::uint64_t newest_number() const;

  std::filesystem::path folder_;
  std::uint64_t number_ = 0;
};

}  // namespace validator
