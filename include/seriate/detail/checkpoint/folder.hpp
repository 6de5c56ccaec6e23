// All that checkpoints ask of the system: a flat folder of files. Tests put a simulated one in its place.
#pragma once

#include <vector>

#include <seriate/detail/snapshot/bytes.hpp>
#include <seriate/detail/snapshot/files.hpp>

#ifndef SERIATE_POSIX_FILES
#error "seriate: checkpoints need POSIX files; use save_file from <seriate/snapshot.hpp>"
#endif

namespace seriate::detail::checkpoint {

namespace fs = std::filesystem;
using snapshot::refuse_io;

/// Every call of a file or a folder throws if it fails.
class file : pinned {
 public:
  virtual ~file() = default;

  virtual std::uint64_t size() = 0;
  /// Returns how many bytes there were.
  virtual std::size_t read(std::uint64_t offset, std::span<snapshot::byte> bytes) = 0;
  virtual void write(std::uint64_t offset, std::span<const snapshot::byte> bytes) = 0;
  /// Makes what was written durable. After a failure all of that must be written again.
  virtual void sync() = 0;
};

enum class access { read, write };

/// Two threads may use it at once.
class folder : pinned {
 public:
  virtual ~folder() = default;

  [[nodiscard]] virtual fs::path path() const = 0;
  virtual std::vector<std::string> list() = 0;
  /// To write, it makes the file if there is none, and keeps what one holds.
  virtual std::unique_ptr<file> open(const std::string& name, access mode) = 0;
  /// Gives a file another name, which may or may not replace its first. Returns false if another file has that name.
  /// If it throws, it may have succeeded all the same, and the next call tells.
  virtual bool publish(const std::string& draft, const std::string& name) = 0;
  /// The file may be gone already.
  virtual void remove(const std::string& name) = 0;
  /// Makes the names durable.
  virtual void sync() = 0;
};

class posix_file final : public file {
 public:
  posix_file(const fs::path& path, access mode)
      : name_(path.filename().string()),
        file_(snapshot::open_file(path, mode == access::read ? O_RDONLY : snapshot::to_write)) {
    if (!file_) refuse_io("cannot open", name_);
  }

  std::uint64_t size() override {
    struct stat facts{};
    if (::fstat(descriptor(), &facts) != 0) refuse_io("cannot read", name_);
    return static_cast<std::uint64_t>(facts.st_size);
  }

  std::size_t read(std::uint64_t offset, std::span<snapshot::byte> bytes) override {
    return transfer("cannot read", ::pread, offset, bytes);
  }

  void write(std::uint64_t offset, std::span<const snapshot::byte> bytes) override {
    if (transfer("cannot write", ::pwrite, offset, bytes) != bytes.size()) refuse_io("cannot write", name_, ENOSPC);
#ifdef POSIX_FADV_DONTNEED
    // Linux then starts the disk at once, and drops the pages that it has written. That keeps both the flush and the
    // removal of the file short, and leaves the system's cache to data that will be read again.
    ::posix_fadvise(descriptor(), 0, 0, POSIX_FADV_DONTNEED);
#endif
  }

  void sync() override {
    if (!snapshot::make_durable(file_)) refuse_io("cannot flush", name_);
  }

 private:
  [[nodiscard]] int descriptor() const noexcept { return ::fileno(file_.get()); }

  std::size_t transfer(const char* failure, auto call, std::uint64_t offset, auto bytes) {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const auto count = call(descriptor(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) refuse_io(failure, name_);
      if (count > 0) done += static_cast<std::size_t>(count);
    }
    return done;
  }

  std::string name_;
  snapshot::file_handle file_;
};

class posix_folder final : public folder {
 public:
  /// Makes the folder, and those above it, if need be.
  explicit posix_folder(const fs::path& path) : path_(absolute(path)) { make(path_); }

  [[nodiscard]] fs::path path() const override { return path_; }

  std::vector<std::string> list() override {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(path_)) names.push_back(entry.path().filename().string());
    return names;
  }

  std::unique_ptr<file> open(const std::string& name, access mode) override {
    return std::make_unique<posix_file>(path_ / name, mode);
  }

  bool publish(const std::string& draft, const std::string& name) override {
    const fs::path from = path_ / draft;
    const fs::path to = path_ / name;
    if (::link(from.c_str(), to.c_str()) == 0) return true;  // Unlike a plain rename, it fails if the name is taken.
#ifdef RENAME_NOREPLACE
    const bool has_no_links = errno == EPERM || errno == EOPNOTSUPP;
    if (has_no_links && ::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return true;
#endif
    // On NFS a link can be made and yet be reported as failed (link(2), BUGS), so look at what has the name. The draft
    // is gone if the owner that took the name has removed it.
    if (const int error = errno; !exists(to)) refuse_io("cannot create", name, error);
    return exists(from) && equivalent(from, to);
  }

  void remove(const std::string& name) override {
    if (::unlink((path_ / name).c_str()) != 0 && errno != ENOENT) refuse_io("cannot remove", name);
  }

  void sync() override { snapshot::make_names_durable(path_); }

 private:
  static void make(const fs::path& named) {
    if (exists(named)) return;
    const fs::path path = snapshot::follow_links(named);
    make(path.parent_path());
    create_directory(path);
    snapshot::make_names_durable(path.parent_path());
  }

  fs::path path_;
};

}  // namespace seriate::detail::checkpoint
