#include "program/path_checks.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

namespace validator {
namespace {

namespace fs = std::filesystem;

/// Whether they are, or will be, one regular file. Devices such as /dev/null can be shared.
bool same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::exists(a, ignored)) return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
  return fs::weakly_canonical(fs::absolute(a)) == fs::weakly_canonical(fs::absolute(b), ignored);
}

}  // namespace

void check_paths(const settings& options) {
  if (std::ranges::count(options.files, "-") > 1) throw std::invalid_argument("standard input is named twice");
  for (const std::string& name : options.files) {
    const fs::path input = name == "-" ? "/dev/stdin" : name;
    if (std::error_code cause; name != "-" && !fs::exists(fs::status(input, cause))) {
      throw std::system_error(cause, "cannot read " + name);
    }
    for (const auto& output : {options.output, options.rejects}) {
      if (output && same_file(*output, input)) {
        throw std::invalid_argument(fmt::format("{} is an input, and would be overwritten", output->string()));
      }
    }
  }
  if (options.output && options.rejects && same_file(*options.output, *options.rejects)) {
    throw std::invalid_argument("--output and --rejects name the same file");
  }
}

}  // namespace validator
