#include "program/file_handle.hpp"

#include <cerrno>

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

namespace validator {

file_handle file_handle::for_appending(const std::filesystem::path& path) {
  return {path.string(), ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666)};
}

file_handle file_handle::for_reading(const std::filesystem::path& path) {
  return {path.string(), ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

file_handle file_handle::standard_output() { return {"standard output", ::dup(STDOUT_FILENO)}; }

void file_handle::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EPIPE) {
      throw output_closed();
    } else if (errno == EAGAIN) {  // Whoever shares the pipe has made it non-blocking.
      pollfd room{descriptor_, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      fail("write to");
    }
  }
}

void file_handle::check_for_reader() const {
  pollfd state{descriptor_, 0, 0};
  if (::poll(&state, 1, 0) > 0) throw output_closed();
}

void file_handle::cut_to(std::uint64_t length) {
  if (::ftruncate(descriptor_, static_cast<off_t>(length)) != 0) fail("cut back");
}

void file_handle::sync() {
  if (::fsync(descriptor_) != 0) fail("write to");
}

bool file_handle::is_at(const std::filesystem::path& path) const {
  const auto named = input::status_of(path);
  return named && named->inode == status().value().inode;
}

bool file_handle::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void file_handle::unlock() const noexcept { ::flock(descriptor_, LOCK_UN); }

void sync_folder(const std::filesystem::path& folder) { file_handle::for_reading(folder).sync(); }

}  // namespace validator
