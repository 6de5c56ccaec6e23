#include "input/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>

#include "input/field.hpp"

namespace input {
namespace {

std::optional<file_status> if_regular(const struct stat& info) {
  if (!S_ISREG(info.st_mode)) return std::nullopt;
#ifdef __APPLE__
  const timespec modified = info.st_mtimespec;
#else
  const timespec modified = info.st_mtim;
#endif
  return file_status{info.st_ino, static_cast<std::uint64_t>(info.st_size),
                     std::chrono::seconds{modified.tv_sec} + std::chrono::nanoseconds{modified.tv_nsec}};
}

}  // namespace

std::optional<file_status> status_of(const std::string& path) {
  struct stat info{};
  return ::stat(path.c_str(), &info) == 0 ? if_regular(info) : std::nullopt;
}

// Without O_NONBLOCK, opening a named pipe would wait for its writer.
file::file(const std::string& path)
    : file{path == "-" ? "standard input" : path, path == "-"
                                                      ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                      : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)} {}

file::file(std::string name, int descriptor) : name_{std::move(name)}, descriptor_{descriptor} {
  if (descriptor_ < 0) fail("open");
}

file::file(file&& other) noexcept : name_{std::move(other.name_)}, descriptor_{std::exchange(other.descriptor_, -1)} {}

file& file::operator=(file&& other) noexcept {
  std::swap(name_, other.name_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

file::~file() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::optional<file_status> file::status() const {
  struct stat info{};
  if (::fstat(descriptor_, &info) != 0) fail("examine");
  return if_regular(info);
}

std::optional<std::size_t> file::read(std::span<char> into) {
  if (!ready({})) return std::nullopt;
  const ssize_t count = ::read(descriptor_, into.data(), into.size());
  if (count >= 0) return static_cast<std::size_t>(count);
  if (errno != EAGAIN && errno != EINTR) fail("read");
  return std::nullopt;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it moves the descriptor's offset
void file::seek(std::uint64_t offset) {
  if (::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail("seek in");
}

bool file::holds(std::string_view bytes, std::uint64_t offset) const {
  std::string found(bytes.size(), '\0');
  const ssize_t count = ::pread(descriptor_, found.data(), found.size(), static_cast<off_t>(offset - bytes.size()));
  if (count < 0) fail("read");
  return std::cmp_equal(count, bytes.size()) && found == bytes;
}

bool file::ready(std::chrono::milliseconds patience) const {
  pollfd request{.fd = descriptor_, .events = POLLIN, .revents = 0};
  const auto timeout = std::clamp<std::int64_t>(patience.count(), 0, std::numeric_limits<int>::max());
  return ::poll(&request, 1, static_cast<int>(timeout)) > 0;
}

void file::fail(std::string_view action) const {
  const std::string cause = std::generic_category().message(errno);
  throw error{"cannot " + std::string{action} + " " + name_ + ": " + cause};
}

}  // namespace input
