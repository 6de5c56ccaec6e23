#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <utility>

#include <seriate/detail/support/config.hpp>
#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Ends a session before the event that would take it over `most` bytes. An event that is larger by itself is a session
/// of its own. By default an event counts as it does in `bytes()`; `size_of` may say otherwise.
template <std::copy_constructible SizeOf = detail::held_size>
class max_bytes {
 public:
  static constexpr close_reason reason = close_reason::max_bytes;

  /// Throws `std::invalid_argument` unless `most` is positive.
  template <detail::integer Count>
  constexpr explicit max_bytes(Count most, SizeOf size_of = {})
      : most_(static_cast<std::size_t>(most)), size_of_(std::move(size_of)) {
    detail::require(most > 0, "seriate: max_bytes needs a limit of at least 1");
  }

  constexpr std::size_t byte_limit() const noexcept { return most_; }

  /// It has no constraint, so that a `size_of` that can't take the event is an error, and not ignored.
  template <class Event>
  constexpr std::size_t bytes_of(const Event& event) const {
    return static_cast<std::size_t>(std::invoke(size_of_, event));
  }

 private:
  std::size_t most_;
  [[no_unique_address]] SizeOf size_of_;
};

}  // namespace seriate::evict
