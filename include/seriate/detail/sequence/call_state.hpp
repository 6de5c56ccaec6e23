#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::sequence {

/// All the reasons why a push can't take its usual path, in one value, so that the usual path makes one test.
class call_state {
 public:
  enum value : std::uint32_t {
    ready,
    unstarted,    ///< The first number is not known yet.
    in_callback,  ///< A user's callback is running.
    unsettled     ///< Events may be held whose turn has come, since a callback threw or they have just been restored.
  };

  value get() const noexcept { return value_; }
  void set(value next) noexcept { value_ = next; }

  /// Runs code that calls a user's callbacks, and leaves the state `ready` unless that throws.
  SERIATE_INLINE void during_callbacks(auto code) {
    value_ = in_callback;
    const scope_exit if_interrupted([this]() SERIATE_INLINE_LAMBDA {
      if (value_ == in_callback) value_ = unsettled;
    });
    code();
    value_ = ready;
  }

  /// Calls `callback(argument, detail)`, or leaves out the detail if it does not take one.
  template <class Callback, class Argument, class... Detail>
  SERIATE_INLINE static void invoke(Callback& callback, Argument&& argument, Detail... detail) {
    if constexpr (std::is_invocable_v<Callback&, Argument, Detail...>) {
      std::invoke(callback, std::forward<Argument>(argument), detail...);
    } else {
      std::invoke(callback, std::forward<Argument>(argument));
    }
  }

  /// Both at once.
  template <class Argument>
  SERIATE_INLINE void call(auto& callback, Argument&& argument, auto... detail) {
    during_callbacks(
        [&]() SERIATE_INLINE_LAMBDA { call_state::invoke(callback, std::forward<Argument>(argument), detail...); });
  }

 private:
  value value_ = unstarted;
};

}  // namespace seriate::detail::sequence
