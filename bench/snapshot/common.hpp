// What the benchmarks of snapshots and checkpoints share.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <string>

#include <seriate/snapshot.hpp>

#include "harness/workload.hpp"

template <bool InBulk>
struct event : bench::event {
  void serialize(auto& archive, unsigned /*version*/) { archive & key & time & id & access_point & step; }
};

BOOST_IS_BITWISE_SERIALIZABLE(event<true>)

/// A file or a folder.
class scratch_file {
 public:
  scratch_file() = default;
  scratch_file(const scratch_file&) = delete;
  scratch_file& operator=(const scratch_file&) = delete;
  ~scratch_file() { clear(); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::ofstream writer() const { return std::ofstream(path_, std::ios::binary); }
  [[nodiscard]] std::ifstream reader() const { return std::ifstream(path_, std::ios::binary); }

  /// So that no round pays for dropping the last one's pages.
  void clear() const {
    std::error_code absent;
    std::filesystem::remove_all(path_, absent);
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("seriate-bench-" + std::to_string(std::random_device()()));
};

inline double seconds_of(auto work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// A virtual machine may give its free pages back to its host, and then their first use costs several times what a load
/// does. Using and freeing enough pages of both sizes just before a round keeps chance from deciding who pays for that.
inline void warm_free_memory(std::size_t bytes) {
  constexpr std::size_t page = 4096;
  const auto in_small_pages = std::make_unique_for_overwrite<char[]>(bytes);
  const auto in_huge_pages = std::make_unique_for_overwrite<char[]>(bytes);
  seriate::detail::prefer_huge_pages(in_huge_pages.get(), bytes);
  for (std::size_t at = 0; at < bytes; at += page) {
    static_cast<volatile char&>(in_small_pages[at]) = 1;
    static_cast<volatile char&>(in_huge_pages[at]) = 1;
  }
}
