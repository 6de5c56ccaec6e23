#pragma once

#include <functional>
#include <type_traits>

namespace seriate {

/// An empty extractor for a data member, or for a const member function that takes no argument.
template <auto Pointer>
  requires std::is_member_pointer_v<decltype(Pointer)>
struct member {
  template <class Event>
    requires std::is_invocable_v<decltype(Pointer), const Event&>
  constexpr decltype(auto) operator()(const Event& event) const {
    return std::invoke(Pointer, event);
  }
};

}  // namespace seriate
