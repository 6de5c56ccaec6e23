// One read that the kernel carries out while the caller parses the last. A file that is read around the system's cache
// gets no read-ahead otherwise, and the library starts no thread. Where this does not work, the caller reads as usual.
#pragma once

#include <cerrno>
#include <cstdint>
#include <span>
#include <utility>

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#if defined(SYS_io_setup) && defined(SYS_io_getevents)
#define SERIATE_EARLY_READS
#endif
#endif

#include <seriate/detail/snapshot/checksum.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::checkpoint {

#ifdef SERIATE_EARLY_READS
#undef SERIATE_EARLY_READS

class early_read : pinned {
 public:
  /// Waits for the read, so the memory that it fills must outlive this.
  ~early_read() {
    if (context_ != 0) ::syscall(SYS_io_destroy, context_);
  }

  /// The last one must have been waited for.
  void start(int descriptor, std::uint64_t offset, std::span<snapshot::byte> bytes) noexcept {
    if (context_ == 0 && ::syscall(SYS_io_setup, 1, &context_) != 0) return;
    request_ = {.descriptor = static_cast<std::uint32_t>(descriptor),
                .address = reinterpret_cast<std::uintptr_t>(bytes.data()),
                .size = bytes.size(),
                .offset = offset};
    request* list = &request_;
    is_running_ = ::syscall(SYS_io_submit, context_, 1L, &list) == 1;
  }

  /// Returns whether all the bytes have been read. Either way their memory is no longer in use.
  bool wait() noexcept {
    if (!std::exchange(is_running_, false)) return false;
    result done;
    long count = 0;
    do {
      count = ::syscall(SYS_io_getevents, context_, 1L, 1L, &done, nullptr);
    } while (count < 0 && errno == EINTR);
    if (count != 1) ::syscall(SYS_io_destroy, std::exchange(context_, 0UL));
    return count == 1 && done.size == request_.size;
  }

 private:
  // The kernel's `iocb` for a read, and its `io_event`. Its own header would give the user macros such as BLOCK_SIZE.
  struct request {
    std::uint64_t unused_data = 0;
    std::uint64_t unused_key_and_flags = 0;
    std::uint32_t operation_and_priority = 0;
    std::uint32_t descriptor = 0;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
    std::uint64_t reserved[2]{};
  };

  struct result {
    std::uint64_t unused_data = 0;
    std::uint64_t unused_request = 0;
    std::uint64_t size = 0;
    std::uint64_t unused_second = 0;
  };

  unsigned long context_ = 0;
  request request_;
  bool is_running_ = false;
};

#else

struct early_read {
  static void start(int /*descriptor*/, std::uint64_t /*offset*/, std::span<snapshot::byte> /*bytes*/) noexcept {}
  static bool wait() noexcept { return false; }
};

#endif

}  // namespace seriate::detail::checkpoint
