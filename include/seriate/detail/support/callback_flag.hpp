#pragma once

#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

/// Marks the time for which users' callbacks may run.
class callback_flag {
 public:
  explicit operator bool() const noexcept { return raised_; }

  [[nodiscard]] auto raise() noexcept {
    raised_ = true;
    return scope_exit([this] { raised_ = false; });
  }

 private:
  bool raised_ = false;
};

}  // namespace seriate::detail
