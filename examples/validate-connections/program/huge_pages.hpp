#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <sys/mman.h>

namespace validator {

/// For large tables that are read at random: with small pages, most reads would first have to look their page up.
template <class T>
struct huge_page_allocator {
  using value_type = T;

  huge_page_allocator() = default;
  template <class Other>
  explicit huge_page_allocator(const huge_page_allocator<Other>& /*other*/) {}

  [[nodiscard]] T* allocate(std::size_t count) {
    T* const memory = std::allocator<T>().allocate(count);
#ifdef MADV_HUGEPAGE
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    void* start = memory;
    std::size_t bytes = count * sizeof(T);
    if (std::align(huge_page, huge_page, start, bytes) != nullptr)
      ::madvise(start, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
    return memory;
  }

  void deallocate(T* memory, std::size_t count) { std::allocator<T>().deallocate(memory, count); }

  friend bool operator==(huge_page_allocator, huge_page_allocator) = default;
};

template <class T>
using huge_vector = std::vector<T, huge_page_allocator<T>>;

}  // namespace validator
