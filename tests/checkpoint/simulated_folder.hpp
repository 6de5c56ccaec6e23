// A folder in memory that is as unkind as a disk may be. After a power cut, each write and each change of a name that
// was not flushed may have happened or not, in any combination, and a write may be torn. A flush that fails forgets the
// writes before it, as Linux does. A link may be made and yet be reported as failed, as on NFS.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <seriate/detail/checkpoint/folder.hpp>

#include "model/seeded.hpp"

class simulated_folder final : public seriate::detail::checkpoint::folder {
 public:
  /// Is called before each operation, and returns whether that is to fail.
  std::function<bool(const char* operation)> before = [](const char* /*operation*/) { return false; };
  /// A write that would make the files larger than this stops there, and fails.
  std::uint64_t capacity = UINT64_MAX;

  /// What a machine finds when it has started again.
  [[nodiscard]] std::shared_ptr<simulated_folder> after_power_cut(model::trial& dice) const;
  /// What the next process finds: the same, with nothing flushed that was not.
  [[nodiscard]] std::shared_ptr<simulated_folder> after_kill() const;

  [[nodiscard]] std::uint64_t total_size() const;
  [[nodiscard]] std::vector<std::string> names() const;
  std::string& contents(const std::string& name);

  [[nodiscard]] std::filesystem::path path() const override { return "simulated"; }
  std::vector<std::string> list() override;
  std::unique_ptr<seriate::detail::checkpoint::file> open(const std::string& name,
                                                          seriate::detail::checkpoint::access mode) override;
  bool publish(const std::string& draft, const std::string& name) override;
  void remove(const std::string& name) override;
  void sync() override;

 private:
  class open_file;

  struct node {
    std::string bytes;
    std::string durable;
    std::vector<std::pair<std::size_t, std::string>> unflushed;  // Offsets and bytes.
  };
  using directory = std::map<std::string, std::shared_ptr<node>>;

  void attempt(const char* operation) const;
  void set_name(const std::string& name, const std::shared_ptr<node>& target);

  directory names_;
  directory durable_names_;
  std::vector<std::pair<std::string, std::shared_ptr<node>>> unflushed_names_;  // A null node is a removal.
};
