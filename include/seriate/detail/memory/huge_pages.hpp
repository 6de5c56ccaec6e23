// A large buffer's time goes to page faults and TLB misses, and Linux's transparent huge pages spare it most of both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#if defined(__linux__) && !defined(SERIATE_NO_HUGE_PAGES)
#include <sys/mman.h>
#endif

namespace seriate::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

#if defined(MADV_HUGEPAGE) && !defined(SERIATE_NO_HUGE_PAGES)

inline constexpr bool has_huge_pages = true;

inline void prefer_huge_pages(void* memory, std::size_t bytes) noexcept {
  if (std::align(huge_page, huge_page, memory, bytes)) ::madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
}

/// A whole number of huge pages, straight from the system. `malloc` would neither align them nor give them back, and
/// `aligned_alloc` can't reuse a freed piece for another of the same size.
inline void* map_huge_pages(std::size_t bytes) {
  void* const mapped = ::mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
#if defined(__cpp_exceptions)
    throw std::bad_alloc();
#else
    std::abort();
#endif
  }
  const std::size_t before = (0 - reinterpret_cast<std::uintptr_t>(mapped)) % huge_page;
  std::byte* const start = static_cast<std::byte*>(mapped) + before;
  if (before != 0) ::munmap(mapped, before);
  ::munmap(start + bytes, huge_page - before);
  prefer_huge_pages(start, bytes);
  return start;
}

inline void unmap_huge_pages(void* memory, std::size_t bytes) noexcept { ::munmap(memory, bytes); }

/// Lets the system take the pages that lie within the memory, whose contents are lost.
inline void drop_pages(void* memory, std::size_t bytes) noexcept {
  constexpr std::size_t largest_page = std::size_t{64} << 10;
  if (std::align(largest_page, largest_page, memory, bytes))
    ::madvise(memory, bytes - bytes % largest_page, MADV_DONTNEED);
}

#else

inline constexpr bool has_huge_pages = false;
inline void prefer_huge_pages(void* /*memory*/, std::size_t /*bytes*/) noexcept {}
inline void* map_huge_pages(std::size_t /*bytes*/) noexcept { std::abort(); }
inline void unmap_huge_pages(void* /*memory*/, std::size_t /*bytes*/) noexcept {}
inline void drop_pages(void* /*memory*/, std::size_t /*bytes*/) noexcept {}

#endif

}  // namespace seriate::detail
