#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <string_view>

#include <boost/container_hash/hash.hpp>

namespace seriate {

/// The default `Hash`. Strings hash alike in every form. Other keys use `std::hash` or, where that has nothing (pairs,
/// tuples, arrays, types with a `hash_value`), `boost::hash`. The buffer mixes the result, so a weak hash is harmless.
struct key_hash {
  using is_transparent = void;

  template <class Key>
  std::size_t operator()(const Key& key) const {
    if constexpr (requires { std::basic_string_view<typename Key::value_type, typename Key::traits_type>(key); }) {
      return std::hash<std::basic_string_view<typename Key::value_type>>{}({key.data(), key.size()});
    } else if constexpr (std::is_default_constructible_v<std::hash<Key>>) {
      return std::hash<Key>{}(key);
    } else {
      return boost::hash<Key>{}(key);
    }
  }
};

}  // namespace seriate
