#pragma once

#include <cstdlib>
#include <stdexcept>

#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail {

/// For a call that a callback must not make.
SERIATE_INLINE void refuse_call_if(bool in_callback) {
  if (in_callback) fail<std::logic_error>("seriate: a callback called its own container");
}

/// The same, for the calls that can't throw.
inline void stop_if(bool in_callback) noexcept {
  SERIATE_ASSERT(!in_callback, "seriate: a callback replaced or destroyed its own container");
  if (in_callback) std::abort();
}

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
