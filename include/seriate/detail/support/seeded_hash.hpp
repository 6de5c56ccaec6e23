// A hash of bytes in which every step depends on a seed. `std::hash` takes none, and Boost has one only from 1.88 on.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

/// 2^64 divided by the golden ratio: multiplying by it spreads neighbouring numbers furthest.
inline constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;

/// The two halves of the whole product, combined. Each bit of it depends on nearly all bits of both factors.
SERIATE_INLINE std::uint64_t folded_product(std::uint64_t a, std::uint64_t b) noexcept {
#ifdef __SIZEOF_INT128__
  const auto product = __extension__ static_cast<unsigned __int128>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
#else
  constexpr std::uint64_t low = 0xffff'ffff;
  const std::uint64_t middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
  const std::uint64_t carry = ((a & low) * (b >> 32) + (middle & low)) >> 32;
  return (a * b) ^ ((a >> 32) * (b >> 32) + (middle >> 32) + carry);
#endif
}

SERIATE_INLINE std::uint64_t scramble(std::uint64_t number) noexcept {
  return folded_product(number ^ std::rotl(golden_ratio, 23), golden_ratio);
}

/// Takes 16 bytes at a step. The last step overlaps the one before, so no byte is read alone.
inline std::uint64_t hash_bytes(const void* data, std::size_t size, std::uint64_t seed) noexcept {
  const auto* const bytes = static_cast<const unsigned char*>(data);
  const auto load = [bytes]<class Word>(Word word, std::size_t at) -> std::uint64_t {
    std::memcpy(&word, bytes + at, sizeof word);
    return word;
  };
  const std::uint64_t mask = scramble(seed);
  std::uint64_t hash = std::rotl(mask, 32) * golden_ratio + size * mask;
  const auto step = [&](std::uint64_t a, std::uint64_t b) { hash = folded_product(a ^ mask, b ^ hash); };
  if (size >= 8) {
    for (std::size_t at = 0; at + 16 < size; at += 16) step(load(std::uint64_t{}, at), load(std::uint64_t{}, at + 8));
    step(load(std::uint64_t{}, size > 16 ? size - 16 : 0), load(std::uint64_t{}, size - 8));
  } else if (size >= 4) {
    step(load(std::uint32_t{}, 0), load(std::uint32_t{}, size - 4));
  } else if (size != 0) {
    step(bytes[0], std::uint64_t{bytes[size / 2]} << 8 | bytes[size - 1]);
  }
  return hash;
}

}  // namespace seriate::detail
