// Memory for a container with the standard allocator. A large buffer's time goes to page faults and TLB misses, and
// Linux's transparent huge pages spare it most of both. None of this depends on a type, so it is compiled once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#if defined(__linux__) && !defined(SERIATE_NO_HUGE_PAGES)
#include <sys/mman.h>
#define SERIATE_HAS_HUGE_PAGES
#endif

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Asks for huge pages for as much of the memory as they can cover.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef SERIATE_HAS_HUGE_PAGES
  if (std::align(huge_page, huge_page, memory, bytes)) ::madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

/// A whole number of huge pages comes straight from the system. `malloc` would neither align them nor give them back,
/// and `aligned_alloc` can't reuse a freed piece for another of the same size.
SERIATE_NOINLINE inline void* allocate_bytes(std::size_t bytes, std::size_t alignment) {
#ifdef SERIATE_HAS_HUGE_PAGES
  if (bytes % huge_page == 0 && bytes != 0) {
    // It maps one page more, and unmaps what lies before and after the aligned part.
    void* const mapped = ::mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) fail<std::bad_alloc>();
    const std::size_t before = (0 - reinterpret_cast<std::uintptr_t>(mapped)) % huge_page;
    std::byte* const start = static_cast<std::byte*>(mapped) + before;
    if (before != 0) ::munmap(mapped, before);
    ::munmap(start + bytes, huge_page - before);
    prefer_huge_pages(start, bytes);
    return start;
  }
#endif
  void* const memory = alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__ ? ::operator new(bytes, std::align_val_t{alignment})
                                                                    : ::operator new(bytes);
  if (bytes >= 2 * huge_page) prefer_huge_pages(memory, bytes);
  return memory;
}

/// `malloc` keeps freed memory in the process. With `drop_pages`, the system may take the pages that lie within it.
SERIATE_NOINLINE inline void free_bytes(void* memory, [[maybe_unused]] std::size_t bytes, std::size_t alignment,
                                        [[maybe_unused]] bool drop_pages) noexcept {
#ifdef SERIATE_HAS_HUGE_PAGES
  if (bytes % huge_page == 0 && bytes != 0) {
    ::munmap(memory, bytes);
    return;
  }
  constexpr std::size_t largest_page = std::size_t{64} << 10;
  if (void* inner = memory; drop_pages && std::align(largest_page, largest_page, inner, bytes) != nullptr)
    ::madvise(inner, bytes - bytes % largest_page, MADV_DONTNEED);
#endif
  // Not a conditional expression: clang 19 would make both calls.
  // NOLINTNEXTLINE(readability-avoid-return-with-void-value)
  if (alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__) return ::operator delete(memory, std::align_val_t{alignment});
  ::operator delete(memory);
}

}  // namespace seriate::detail
