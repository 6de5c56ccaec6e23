#pragma once

namespace seriate::detail {

/// Lets the library's own parts that stand on a container, such as `stream`, reach its `lazy_core`.
struct core_access {
  template <class Container>
  static auto& of(Container& whole) noexcept {
    return whole.Container::container::core_;
  }
};

}  // namespace seriate::detail
