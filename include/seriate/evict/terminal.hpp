#pragma once

#include <concepts>
#include <functional>
#include <utility>

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Ends a session after an event that satisfies the predicate.
template <std::copy_constructible Predicate>
class terminal {
 public:
  static constexpr close_reason reason = close_reason::terminal;

  constexpr explicit terminal(Predicate predicate = {}) : predicate_(std::move(predicate)) {}

  template <class Event>
    requires std::predicate<const Predicate&, const Event&>
  constexpr bool is_last(const Event& event) const {
    return std::invoke(predicate_, event);
  }

 private:
  Predicate predicate_;
};

}  // namespace seriate::evict
