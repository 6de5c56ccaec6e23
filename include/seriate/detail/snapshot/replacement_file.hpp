// Replaces a file so that a crash or a full disk at any moment leaves the old one or the new one, whole.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <ostream>
#include <streambuf>
#include <string>
#include <system_error>

#if defined(_WIN32)
#include <io.h>
#elif __has_include(<unistd.h>) && __has_include(<sys/file.h>) && !defined(SERIATE_NO_POSIX)
#define SERIATE_POSIX_FILES
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <seriate/snapshot/error.hpp>

namespace seriate::detail::snapshot {

[[noreturn]] inline void refuse_file(const char* action, int error = errno) {
  throw snapshot_error(snapshot_fault::io, action + (": " + std::generic_category().message(error)));
}

struct file_closer {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

#ifdef SERIATE_POSIX_FILES

/// Opens `path` for this process alone, or returns null if another has it. A lock dies with its process, so what a
/// crash left behind is taken over and does not pile up.
inline file_handle claim(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    const int error = errno;
    if (struct stat in_the_way{}; ::lstat(path.c_str(), &in_the_way) == 0) return nullptr;
    refuse_file("cannot create a temporary file beside it", error);
  }
  file_handle file(::fdopen(descriptor, "w"));
  if (!file) {
    ::close(descriptor);
    refuse_file("cannot open its temporary file", ENOMEM);
  }
  if (::flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return nullptr;
    refuse_file("cannot lock its temporary file");
  }
  // The last holder may have renamed it before the lock came free, and it may be linked to a file that is in use.
  struct stat opened{};
  struct stat named{};
  const bool ours = ::fstat(descriptor, &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
                    opened.st_ino == named.st_ino && opened.st_nlink == 1 && S_ISREG(opened.st_mode);
  if (!ours) return nullptr;
  if (::ftruncate(descriptor, 0) != 0) refuse_file("cannot empty its temporary file");
  return file;
}

inline bool make_durable(int descriptor) {
#ifdef F_FULLFSYNC
  if (::fcntl(descriptor, F_FULLFSYNC) == 0) return true;  // On macOS, fsync stops at the drive's cache.
#endif
  return ::fsync(descriptor) == 0;
}

inline void make_durable(file_handle& file) {
  if (!make_durable(::fileno(file.get()))) refuse_file("cannot flush it to the disk");
}

inline void make_names_durable(const std::filesystem::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) refuse_file("cannot open its folder");
  const int error = make_durable(descriptor) ? 0 : errno;
  ::close(descriptor);
  if (error != 0 && error != EINVAL) refuse_file("cannot flush its folder", error);  // EINVAL: it has nothing to flush.
}

#else

inline file_handle claim(const std::filesystem::path& path) {
#ifdef _WIN32
  file_handle file(::_wfopen(path.c_str(), L"wbx"));
#else
  file_handle file(std::fopen(path.c_str(), "wbx"));
#endif
  if (!file && errno != EEXIST) refuse_file("cannot create a temporary file beside it");
  return file;
}

inline void make_durable(file_handle& file) {
#ifdef _WIN32
  if (::_commit(::_fileno(file.get())) != 0) refuse_file("cannot flush it to the disk");
#endif
  file.reset();  // Not every system renames an open file.
}

inline void make_names_durable(const std::filesystem::path& /*folder*/) {}

#endif

/// It is written through the handle that holds its lock, because on SMB a lock bars all other handles.
class replacement_file : private std::streambuf {
 public:
  /// A symbolic link stays, and what it names is replaced.
  explicit replacement_file(const std::filesystem::path& path)
      : target_(std::filesystem::weakly_canonical(std::filesystem::absolute(path))) {
    const auto old = std::filesystem::status(target_);
    if (exists(old) && !is_regular_file(old)) throw snapshot_error(snapshot_fault::io, "it is not a regular file");
    for (unsigned number = 0; !claim_; ++number) {
      if (number == most_writers) throw snapshot_error(snapshot_fault::io, "all its temporary names are taken");
      temporary_ = target_;
      temporary_ += number == 0 ? ".tmp" : ".tmp" + std::to_string(number);
      claim_ = claim(temporary_);
    }
    static_cast<void>(std::setvbuf(claim_.get(), nullptr, _IONBF, 0));  // It gets whole frames.
    std::error_code has_no_permissions;
    if (exists(old)) std::filesystem::permissions(temporary_, old.permissions(), has_no_permissions);
  }

  replacement_file(const replacement_file&) = delete;
  replacement_file& operator=(const replacement_file&) = delete;

  ~replacement_file() override {
    if (!renamed_) discard();
  }

  std::ostream& stream() noexcept { return stream_; }

  void commit() {
    if (std::fflush(claim_.get()) != 0) refuse_file("the snapshot could not be written");
    make_durable(claim_);
    std::filesystem::rename(temporary_, target_);
    renamed_ = true;
    make_names_durable(target_.parent_path());
  }

 private:
  static constexpr unsigned most_writers = 256;

  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    return static_cast<std::streamsize>(std::fwrite(bytes, 1, static_cast<std::size_t>(size), claim_.get()));
  }

  void discard() noexcept {
#ifndef SERIATE_POSIX_FILES
    claim_.reset();
#endif
    std::error_code ignored;
    std::filesystem::remove(temporary_, ignored);
  }

  std::filesystem::path target_;
  std::filesystem::path temporary_;
  file_handle claim_;
  std::ostream stream_{this};
  bool renamed_ = false;
};

}  // namespace seriate::detail::snapshot

#undef SERIATE_POSIX_FILES
