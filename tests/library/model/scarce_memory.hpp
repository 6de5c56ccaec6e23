#pragma once

#include <cstddef>
#include <memory_resource>
#include <new>
#include <type_traits>
#include <utility>

namespace model {

/// A memory resource that counts what is out, and fails when told to.
class scarce_memory : public std::pmr::memory_resource {
 public:
  [[nodiscard]] std::size_t in_use() const { return in_use_; }

  /// Runs `action`, in which every allocation after the first `granted` fails. Returns whether it ran to its end.
  template <class Action>
  bool survives(std::size_t granted, Action action) {
    struct relief {
      std::size_t& left;
      ~relief() { left = plenty; }
    } const afterwards{left_};
    left_ = granted;
    try {
      action();
      return true;
    } catch (const std::bad_alloc&) {
      if (left_ != 0) throw;
      return false;
    }
  }

  static constexpr auto plenty = static_cast<std::size_t>(-1);

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (left_ == 0) throw std::bad_alloc();
    --left_;
    in_use_ += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }

  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    in_use_ -= size;
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::size_t in_use_ = 0;
  std::size_t left_ = plenty;
};

/// While it lives, whatever falls back on the default resource throws.
class no_default_memory {
 public:
  no_default_memory() = default;
  no_default_memory(const no_default_memory&) = delete;
  no_default_memory& operator=(const no_default_memory&) = delete;
  ~no_default_memory() { std::pmr::set_default_resource(usual_); }

 private:
  std::pmr::memory_resource* usual_ = std::pmr::set_default_resource(std::pmr::null_memory_resource());
};

template <class Allocator>
Allocator allocator_on(scarce_memory& memory) {
  if constexpr (std::is_constructible_v<Allocator, scarce_memory*>) {
    return Allocator(&memory);
  } else {
    return Allocator();
  }
}

}  // namespace model
