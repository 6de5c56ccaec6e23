#include "checkpoints/checkpoint_store.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "program/file_handle.hpp"

namespace validator {
namespace {

namespace fs = std::filesystem;

// "checkpoint-000000000042" is a checkpoint. With anything after the number it is a draft of one.
constexpr std::string_view prefix = "checkpoint-";

struct numbered_file {
  fs::path path;
  std::uint64_t number = 0;
  bool draft = false;
};

std::vector<numbered_file> list(const fs::path& folder) {
  std::vector<numbered_file> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(prefix)) continue;
    const char* end = name.data() + name.size();
    std::uint64_t number = 0;
    const auto [rest, error] = std::from_chars(name.data() + prefix.size(), end, number);
    const bool draft = std::string_view(rest, end).starts_with(".draft-");
    if (error == std::errc() && (rest == end || draft)) files.push_back({entry.path(), number, draft});
  }
  return files;
}

}  // namespace

checkpoint_store::checkpoint_store(fs::path folder) : folder_(std::move(folder)) { make_folder(folder_); }

std::optional<std::ifstream> checkpoint_store::open_newest() {
  for (;;) {
    number_ = newest_number();
    if (number_ == 0) return std::nullopt;
    std::ifstream file(current(), std::ios::binary);
    if (file) return file;
    const std::error_code cause(errno, std::generic_category());
    // The partition's last owner may just have replaced it.
    if (newest_number() == number_) throw std::system_error(cause, "cannot read " + current().string());
  }
}

bool checkpoint_store::save_next(const std::function<void(const fs::path&)>& write) {
  if (newest_number() > number_) return false;
  const fs::path next = path_of(number_ + 1);
  std::random_device random;
  const fs::path draft = fmt::format("{}.draft-{:08x}{:08x}", next.string(), random(), random());

  std::error_code ignored;
  try {
    write(draft);
    fs::create_hard_link(draft, next);  // Unlike a rename, it fails if the name is taken.
  } catch (const std::exception&) {
    fs::remove(draft, ignored);
    // A new owner has taken the number, or has tidied the draft away.
    if (newest_number() > number_) return false;
    throw;
  }
  fs::remove(draft, ignored);
  sync_folder(folder_);

  // The number is also free if a new owner is so far ahead that it has removed its own file of that name.
  if (newest_number() > number_ + 1) return false;
  ++number_;
  remove_older();
  return true;
}

void checkpoint_store::remove_older() const {
  for (const numbered_file& file : list(folder_)) {
    if (file.number < number_ || (file.draft && file.number == number_)) fs::remove(file.path);
  }
}

fs::path checkpoint_store::path_of(std::uint64_t number) const {
  return folder_ / fmt::format("{}{:012}", prefix, number);
}

std::uint64_t checkpoint_store::newest_number() const {
  std::uint64_t newest = 0;
  for (const numbered_file& file : list(folder_)) {
    if (!file.draft) newest = std::max(newest, file.number);
  }
  return newest;
}

}  // namespace validator
