// What snapshots and checkpoints ask of the system's files, and how one file is replaced.
#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <ostream>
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

#include <seriate/detail/snapshot/refusals.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::snapshot {

namespace fs = std::filesystem;

/// Says `what` has failed, on the file `name` if there is one, and the system's reason.
[[noreturn]] inline void refuse_io(const char* what, const std::string& name = {}, int error = errno) {
  refuse(snapshot_fault::io, {what, name.empty() ? "" : " ", name, ": ", std::generic_category().message(error)});
}

/// Call it while handling an exception. A refusal gets the path before its message, and `subject` in place of the words
/// "the snapshot".
[[noreturn]] inline void rethrow_with_path(const fs::path& path, const char* subject = "the snapshot") {
  try {
    throw;
  } catch (const snapshot_error& error) {
    std::string message = error.what();
    if (const std::string usual = "the snapshot"; message.starts_with(usual)) message.replace(0, usual.size(), subject);
    refuse(error.cause(), {path.string(), ": ", message});
  } catch (const fs::filesystem_error& error) {
    refuse(snapshot_fault::io, {path.string(), ": ", error.code().message()});
  }
}

/// The absolute path that a chain of symbolic links ends at, whether or not anything is there yet.
inline fs::path follow_links(const fs::path& path) {
  static_cast<void>(fs::status(path));  // It throws if the links form a loop.
  return is_symlink(path) ? follow_links(path.parent_path() / read_symlink(path)) : absolute(path);
}

struct file_closer {
  void operator()(std::FILE* file) const noexcept { static_cast<void>(std::fclose(file)); }
};
using file_handle = std::unique_ptr<std::FILE, file_closer>;

#ifdef SERIATE_POSIX_FILES

/// Makes the file if there is none, and writes through no symbolic link that someone has put in its place.
inline constexpr int to_write = O_WRONLY | O_CREAT | O_NOFOLLOW;

/// Null if it fails, with the reason in `errno`.
inline file_handle open_file(const fs::path& path, int flags) {
  const int descriptor = ::open(path.c_str(), flags | O_NONBLOCK | O_CLOEXEC, 0666);
  file_handle file(descriptor < 0 ? nullptr : ::fdopen(descriptor, flags == to_write ? "w" : "r"));
  if (!file && descriptor >= 0) ::close(descriptor);
  return file;
}

/// Waits until what was written is on the disk. Returns false if it fails.
inline bool make_durable(const file_handle& file) {
#ifdef F_FULLFSYNC
  if (::fcntl(::fileno(file.get()), F_FULLFSYNC) == 0) return true;  // On macOS, fsync stops at the drive's cache.
#endif
  return ::fsync(::fileno(file.get())) == 0;
}

/// EINVAL means that this file system has nothing to flush for a folder.
inline void make_names_durable(const fs::path& folder) {
  const file_handle opened = open_file(folder, O_RDONLY | O_DIRECTORY);
  if (!opened || (!make_durable(opened) && errno != EINVAL)) refuse_io("cannot flush its folder");
}

/// Whether `path` is the one name of this open file, and that is a regular one.
inline bool is_only_name_of(const file_handle& file, const fs::path& path) {
  struct stat opened{};
  struct stat named{};
  return ::fstat(::fileno(file.get()), &opened) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino && opened.st_nlink == 1 && S_ISREG(opened.st_mode);
}

/// Opens `path` for this process alone, or returns null if another has it. A lock dies with its process, so what a
/// crash left behind is taken over and does not pile up.
inline file_handle claim(const fs::path& path) {
  file_handle file = open_file(path, to_write);
  if (const int error = errno; !file) {
    if (exists(symlink_status(path))) return nullptr;
    refuse_io("cannot create a temporary file beside it", {}, error);
  }
  if (::flock(::fileno(file.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return nullptr;
    refuse_io("cannot lock its temporary file");
  }
  // The last holder may have renamed it before the lock came free, and it may be linked to a file that is in use.
  if (!is_only_name_of(file, path)) return nullptr;
  if (::ftruncate(::fileno(file.get()), 0) != 0) refuse_io("cannot empty its temporary file");
  return file;
}

#else

inline file_handle claim(const fs::path& path) {
#ifdef _WIN32
  file_handle file(::_wfopen(path.c_str(), L"wbx"));
#else
  file_handle file(std::fopen(path.c_str(), "wbx"));
#endif
  if (!file && errno != EEXIST) refuse_io("cannot create a temporary file beside it");
  return file;
}

/// It also closes the file, since not every system renames an open one.
inline bool make_durable(file_handle& file) {
#ifdef _WIN32
  if (::_commit(::_fileno(file.get())) != 0) return false;
#endif
  return std::fclose(file.release()) == 0;
}

inline void make_names_durable(const fs::path& /*folder*/) {}
inline bool is_only_name_of(const file_handle& /*file*/, const fs::path& /*path*/) { return false; }

#endif

/// Replaces a file so that a crash or a full disk at any moment leaves the old one or the new one, whole. It is written
/// through the handle that holds its lock, because on SMB a lock bars all other handles.
class replacement_file : private std::streambuf {
 public:
  /// A symbolic link stays, and what it names is replaced.
  explicit replacement_file(const fs::path& path) : target_(follow_links(path)) {
    const auto old = fs::status(path);
    if (exists(old) && !is_regular_file(old)) refuse(snapshot_fault::io, {"it is not a regular file"});
    for (unsigned number = 0; !claim_; ++number) {
      if (number == most_writers) refuse(snapshot_fault::io, {"all its temporary names are taken"});
      temporary_ = fs::path(target_) += number == 0 ? ".tmp" : join({".tmp", number});
      claim_ = claim(temporary_);
    }
    static_cast<void>(std::setvbuf(claim_.get(), nullptr, _IONBF, 0));  // It gets whole frames.
    std::error_code has_no_permissions;
    if (exists(old)) fs::permissions(temporary_, old.permissions(), has_no_permissions);
  }

  ~replacement_file() override {
#ifndef SERIATE_POSIX_FILES
    claim_.reset();
#endif
    std::error_code ignored;
    if (!renamed_) fs::remove(temporary_, ignored);
  }

  std::ostream stream{this};

  void commit() {
    if (!make_durable(claim_)) refuse_io("cannot flush it to the disk");
    std::error_code error;
    fs::rename(temporary_, target_, error);
    // On NFS a file can be renamed and yet that be reported as failed (rename(2), BUGS).
    if (error && !is_only_name_of(claim_, target_)) refuse_io("cannot replace it", {}, error.value());
    renamed_ = true;
    make_names_durable(target_.parent_path());
  }

 private:
  static constexpr unsigned most_writers = 256;

  std::streamsize xsputn(const char* bytes, std::streamsize size) override {
    return static_cast<std::streamsize>(std::fwrite(bytes, 1, static_cast<std::size_t>(size), claim_.get()));
  }

  fs::path target_;
  fs::path temporary_;
  file_handle claim_;
  bool renamed_ = false;
};

}  // namespace seriate::detail::snapshot
