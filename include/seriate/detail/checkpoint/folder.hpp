// All that checkpoints ask of the system: a flat folder of files. Tests put a simulated one in its place.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#if !__has_include(<unistd.h>) || defined(_WIN32) || defined(SERIATE_NO_POSIX)
#error "seriate: checkpoints need POSIX files; use save_file from <seriate/snapshot.hpp>"
#endif
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <seriate/detail/checkpoint/early_read.hpp>
#include <seriate/detail/snapshot/checksum.hpp>
#include <seriate/detail/snapshot/replacement_file.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::checkpoint {

/// Every call here throws a `snapshot_error` with the cause `io` if it fails.
class file : pinned {
 public:
  virtual ~file() = default;

  virtual std::uint64_t size() = 0;
  /// Returns how many bytes there were.
  virtual std::size_t read(std::uint64_t offset, std::span<snapshot::byte> bytes) = 0;
  virtual void write(std::uint64_t offset, std::span<const snapshot::byte> bytes) = 0;
  /// Makes what was written durable. After a failure all of that must be written again.
  virtual void sync() = 0;
  /// Starts a read that `early` completes, if this file gains by that.
  virtual void start_reading(early_read& /*early*/, std::uint64_t /*offset*/, std::span<snapshot::byte> /*bytes*/) {}
};

enum class access { read, write };
/// A promise that every offset, size and address will be a multiple of the page size.
enum class in_pages : bool { no, yes };

/// Two threads may use it at once.
class folder : pinned {
 public:
  virtual ~folder() = default;

  [[nodiscard]] virtual std::filesystem::path path() const = 0;
  virtual std::vector<std::string> list() = 0;
  /// To write, it makes the file if there is none, and keeps what one holds.
  virtual std::unique_ptr<file> open(const std::string& name, access mode, in_pages paged) = 0;
  /// Gives a file another name, which may or may not replace its first. Returns false if that name is taken.
  virtual bool publish(const std::string& draft, const std::string& name) = 0;
  /// The file may be gone already.
  virtual void remove(const std::string& name) = 0;
  /// Makes the names durable.
  virtual void sync() = 0;
};

[[noreturn]] inline void refuse_io(const char* action, const std::string& name, int error = errno) {
  snapshot::refuse_file(("cannot " + (action + (" " + name))).c_str(), error);
}

class posix_file final : public file {
 public:
  posix_file(const std::filesystem::path& path, access mode, in_pages paged) : name_(path.filename().string()) {
    const int flags = mode == access::read ? O_RDONLY : O_WRONLY | O_CREAT | O_NOFOLLOW;
    descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor_ < 0) refuse_io("open", name_);
    direct_ = paged == in_pages::yes && set_direct(true);
  }

  ~posix_file() override { ::close(descriptor_); }

  std::uint64_t size() override {
    struct stat facts{};
    if (::fstat(descriptor_, &facts) != 0) refuse_io("read", name_);
    return static_cast<std::uint64_t>(facts.st_size);
  }

  std::size_t read(std::uint64_t offset, std::span<snapshot::byte> bytes) override {
    return transfer("read", ::pread, offset, bytes);
  }

  void write(std::uint64_t offset, std::span<const snapshot::byte> bytes) override {
    if (transfer("write", ::pwrite, offset, bytes) != bytes.size()) refuse_io("write", name_, ENOSPC);
  }

  void sync() override {
    if (!snapshot::make_durable(descriptor_)) refuse_io("flush", name_);
  }

  void start_reading(early_read& early, std::uint64_t offset, std::span<snapshot::byte> bytes) override {
    if (direct_) early.start(descriptor_, offset, bytes);
  }

 private:
  /// Going around the system's cache spares a copy, and leaves the cache to data that will be read again. Not every
  /// file system can, and some say so only at the first transfer.
  bool set_direct([[maybe_unused]] bool direct) const noexcept {
#ifdef O_DIRECT
    return ::fcntl(descriptor_, F_SETFL, direct ? O_DIRECT : 0) == 0;
#else
    return false;
#endif
  }

  template <class Byte>
  std::size_t transfer(const char* action, auto call, std::uint64_t offset, std::span<Byte> bytes) {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const auto count = call(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count > 0) {
        done += static_cast<std::size_t>(count);
      } else if (errno == EINVAL && std::exchange(direct_, false)) {
        set_direct(false);
      } else if (errno != EINTR) {
        refuse_io(action, name_);
      }
    }
    return done;
  }

  std::string name_;
  int descriptor_ = -1;
  bool direct_ = false;
};

class posix_folder final : public folder {
 public:
  /// Makes the folder, and those above it, if need be.
  explicit posix_folder(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) { make(path_); }

  [[nodiscard]] std::filesystem::path path() const override { return path_; }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator next(path_, error), end; !error && next != end; next.increment(error)) {
      names.push_back(next->path().filename().string());
    }
    if (error) refuse_io("list", "the folder", error.value());
    return names;
  }

  std::unique_ptr<file> open(const std::string& name, access mode, in_pages paged) override {
    return std::make_unique<posix_file>(path_ / name, mode, paged);
  }

  bool publish(const std::string& draft, const std::string& name) override {
    const std::filesystem::path from = path_ / draft;
    const std::filesystem::path to = path_ / name;
    int result = ::link(from.c_str(), to.c_str());  // Unlike a plain rename, it fails if the name is taken.
#ifdef RENAME_NOREPLACE
    if (result != 0 && (errno == EPERM || errno == EOPNOTSUPP)) {  // The file system has no hard links.
      result = ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE);
    }
#endif
    if (result != 0 && errno != EEXIST) refuse_io("create", name);
    return result == 0;
  }

  void remove(const std::string& name) override {
    if (::unlink((path_ / name).c_str()) != 0 && errno != ENOENT) refuse_io("remove", name);
  }

  void sync() override { snapshot::make_names_durable(path_); }

 private:
  static void make(const std::filesystem::path& path) {
    if (std::filesystem::exists(path)) return;
    make(path.parent_path());
    std::filesystem::create_directory(path);
    snapshot::make_names_durable(path.parent_path());
  }

  std::filesystem::path path_;
};

}  // namespace seriate::detail::checkpoint
