#pragma once

// Searches that look at 16 bytes at a time. They read past the end of the text, which must be followed by `padding`.

#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace input {

/// Readable bytes after each line that a parser is given. The first is a control character, such as the line's end.
inline constexpr std::size_t padding = 64;

/// Sixteen bytes of text. Each test gives a bit for each byte, the first byte lowest.
class block {
 public:
  static constexpr std::size_t size = 16;
  static constexpr unsigned all = 0xFFFF;

#ifdef __SSE2__
  explicit block(const char* text) noexcept : bytes_{_mm_loadu_si128(reinterpret_cast<const __m128i*>(text))} {}

  unsigned equal(char c) const noexcept { return bits(_mm_cmpeq_epi8(bytes_, _mm_set1_epi8(c))); }
  unsigned equal(const block& other) const noexcept { return bits(_mm_cmpeq_epi8(bytes_, other.bytes_)); }
  /// Compares as signed bytes, so what is not ASCII is below every character.
  unsigned below(char c) const noexcept { return bits(_mm_cmplt_epi8(bytes_, _mm_set1_epi8(c))); }

 private:
  static unsigned bits(__m128i tests) noexcept { return static_cast<unsigned>(_mm_movemask_epi8(tests)); }

  __m128i bytes_;
#else
  explicit block(const char* text) noexcept : bytes_{text} {}

  unsigned equal(char c) const noexcept {
    return bits([&](std::size_t i) { return bytes_[i] == c; });
  }
  unsigned equal(const block& other) const noexcept {
    return bits([&](std::size_t i) { return bytes_[i] == other.bytes_[i]; });
  }
  unsigned below(char c) const noexcept {
    return bits([&](std::size_t i) { return static_cast<signed char>(bytes_[i]) < static_cast<signed char>(c); });
  }

 private:
  static unsigned bits(auto test) noexcept {
    unsigned result = 0;
    for (std::size_t i = 0; i < size; ++i) result |= unsigned{test(i)} << i;
    return result;
  }

  const char* bytes_;
#endif
};

/// The first byte from `at` for which `test` sets a bit, or else `end`.
inline const char* find_first(const char* at, const char* end, auto test) noexcept {
  for (; at < end; at += block::size) {
    if (const unsigned found = test(block{at}); found != 0) {
      at += std::countr_zero(found);
      break;
    }
  }
  return at < end ? at : end;
}

/// The same for a test that control characters pass, so that the padding ends the search.
inline const char* find_first(const char* at, auto test) noexcept {
  for (;; at += block::size) {
    if (const unsigned found = test(block{at}); found != 0) return at + std::countr_zero(found);
  }
}

/// Whether the first `size` bytes of two padded texts are the same.
inline bool same_bytes(const char* a, const char* b, std::size_t size) noexcept {
  for (; size > block::size; size -= block::size, a += block::size, b += block::size) {
    if (block{a}.equal(block{b}) != block::all) return false;
  }
  return (~block{a}.equal(block{b}) & ((1U << size) - 1)) == 0;
}

}  // namespace input
