#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <string_view>
#include <tuple>

#include <seriate/detail/support/seeded_hash.hpp>

namespace seriate {

namespace detail {

template <class Key>
concept text =
    std::convertible_to<const Key&, std::basic_string_view<typename Key::value_type, typename Key::traits_type>>;
template <class Key>
concept std_hashable = std::is_default_constructible_v<std::hash<Key>>;
template <class Key>
concept has_hash_value = requires(const Key& key) { hash_value(key); };
template <class Key>
concept tuple_like = requires { std::tuple_size<Key>::value; };
template <class Key>
concept hashable = text<Key> || std_hashable<Key> || has_hash_value<Key> || std::ranges::range<Key> || tuple_like<Key>;

}  // namespace detail

/// The default `Hash`. Strings hash alike in every form. Other keys use `std::hash` or, failing that, a `hash_value`
/// function. Pairs, tuples and ranges are hashed part by part.
///
/// A buffer passes a seed of its own, which enters with the first byte. So keys that collide under one seed, as an
/// outsider might have chosen them to, don't under another.
struct key_hash {
  using is_transparent = void;

  template <detail::hashable Key>
  std::size_t operator()(const Key& key, std::uint64_t seed = 0) const {
    const std::uint64_t hash = of(key, seed);
    return static_cast<std::size_t>(sizeof(std::size_t) < sizeof hash ? hash ^ hash >> 32 : hash);
  }

  /// All 64 bits. For a number they are not mixed.
  template <detail::hashable Key>
  SERIATE_INLINE static std::uint64_t of(const Key& key, std::uint64_t seed) {
    if constexpr (detail::text<Key>) {
      return detail::hash_bytes(key.data(), key.size() * sizeof(typename Key::value_type), seed);
    } else if constexpr (std::integral<Key> && sizeof(Key) <= sizeof seed) {
      return static_cast<std::uint64_t>(key) ^ seed;
    } else if constexpr (detail::std_hashable<Key>) {
      return std::hash<Key>{}(key) ^ seed;
    } else if constexpr (detail::has_hash_value<Key>) {
      return static_cast<std::uint64_t>(hash_value(key)) ^ seed;
    } else if constexpr (std::ranges::range<Key>) {
      std::uint64_t hash = seed;
      for (const auto& part : key) {
        // Equal unordered containers may list their elements in different orders.
        hash = requires { typename Key::hasher; } ? hash + chain(part, seed) : chain(part, hash);
      }
      return hash;
    } else {
      return [&]<std::size_t... Index>(std::index_sequence<Index...> /*all*/) {
        using std::get;
        return ((seed = chain(get<Index>(key), seed)), ..., void()), seed;
      }(std::make_index_sequence<std::tuple_size_v<Key>>{});
    }
  }

 private:
  static std::uint64_t chain(const auto& part, std::uint64_t seed) { return detail::scramble(of(part, seed)) + seed; }
};

}  // namespace seriate
