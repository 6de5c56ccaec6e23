#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <ranges>
#include <string_view>
#include <tuple>

#include <boost/config.hpp>
// The oldest supported Boosts don't know that libc++ has dropped `std::unary_function`.
#if defined(_LIBCPP_VERSION) && !defined(BOOST_NO_CXX98_FUNCTION_BASE)
#define BOOST_NO_CXX98_FUNCTION_BASE
#endif
#include <boost/container_hash/hash.hpp>

namespace seriate {

namespace detail {

template <class Key>
concept text =
    std::convertible_to<const Key&, std::basic_string_view<typename Key::value_type, typename Key::traits_type>>;

template <class Key>
concept std_hashable = std::is_default_constructible_v<std::hash<Key>>;

template <class Key>
concept boost_hashable = std::ranges::range<Key> || requires { std::tuple_size<Key>::value; } ||
                         requires(const Key& key) { hash_value(key); };

}  // namespace detail

/// The default `Hash`. Strings hash alike in every form. Other keys use `std::hash` or, where that has nothing (pairs,
/// tuples, ranges, types with a `hash_value`), `boost::hash`. The buffer mixes the result, so a weak hash is harmless.
struct key_hash {
  using is_transparent = void;

  template <class Key>
    requires detail::text<Key> || detail::std_hashable<Key> || detail::boost_hashable<Key>
  std::size_t operator()(const Key& key) const {
    if constexpr (detail::text<Key>) {
      return std::hash<std::basic_string_view<typename Key::value_type>>{}({key.data(), key.size()});
    } else if constexpr (detail::std_hashable<Key>) {
      return std::hash<Key>{}(key);
    } else {
      return boost::hash<Key>{}(key);
    }
  }
};

}  // namespace seriate
