// A hash table of record numbers, of a fixed size. A bucket is one cache line: 12 numbers, a byte of each one's hash,
// and a count of the records that found it full and went on to the next. So erasing leaves no tombstone.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>
#define SERIATE_HAS_SSE2
#elif defined(__aarch64__) && defined(__ARM_NEON) && !defined(__ARM_BIG_ENDIAN)
#include <arm_neon.h>
#define SERIATE_HAS_NEON
#endif

#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/record_id.hpp>
#include <seriate/detail/support/seeded_hash.hpp>

namespace seriate::detail {

/// Its high bits choose a bucket, and its low byte is the tag.
using key_digest = std::uint32_t;

constexpr key_digest mix_hash(std::uint64_t hash) noexcept {
  hash *= golden_ratio;
  return static_cast<key_digest>((hash ^ hash >> 32) * golden_ratio >> 32);
}

struct alignas(cache_line) id_bucket {
  static constexpr unsigned width = 12;
  enum class tag : std::uint8_t { vacant };

  static constexpr tag tag_of(key_digest digest) noexcept {
    const auto low = static_cast<std::uint8_t>(digest);
    return static_cast<tag>(low + (low == 0));
  }

  /// A bit for each place that has this tag.
  SERIATE_INLINE unsigned places_with(tag wanted) const noexcept {
#ifdef SERIATE_HAS_SSE2
    const __m128i held = _mm_load_si128(reinterpret_cast<const __m128i*>(this));
    const __m128i each = _mm_set1_epi32(static_cast<int>(static_cast<unsigned>(wanted) * 0x01010101U));
    return static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(held, each))) & ((1U << width) - 1);
#elif defined(SERIATE_HAS_NEON)
    // NEON can't gather a bit from each lane, so each lane keeps its own bit and the halves are summed.
    const uint8x16_t bit_of_place = vcombine_u8(vcreate_u8(0x8040201008040201), vcreate_u8(0x08040201));
    const uint8x16_t held = vld1q_u8(reinterpret_cast<const std::uint8_t*>(this));
    const uint8x16_t bits = vandq_u8(vceqq_u8(held, vdupq_n_u8(static_cast<std::uint8_t>(wanted))), bit_of_place);
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
#else
    unsigned places = 0;
    for (unsigned place = 0; place < width; ++place) places |= unsigned{tags[place] == wanted} << place;
    return places;
#endif
  }

  static constexpr unsigned first_of(unsigned places) noexcept {
    return static_cast<unsigned>(std::countr_zero(places));
  }

  tag tags[width];
  std::uint32_t passed;
  record_id ids[width];
};

/// Refers to its buckets, a power of two of them, which its user owns and keeps from filling up.
class id_table {
 public:
  id_table() = default;
  id_table(id_bucket* buckets, std::size_t count) noexcept
      : buckets_(buckets), last_(count - 1), shift_(33 - static_cast<unsigned>(std::bit_width(count))) {}

  id_bucket* buckets() const noexcept { return buckets_; }
  std::size_t bucket_count() const noexcept { return last_ + 1; }

  /// A small table stays in the cache, and so do its records.
  bool is_large() const noexcept { return last_ >= 1024; }

  SERIATE_INLINE void prefetch(key_digest digest) const noexcept { detail::prefetch(&buckets_[home(digest)]); }

  /// The newest record that may have this digest, or else 0. It reads no record and takes no branch.
  SERIATE_INLINE record_id guess(key_digest digest) const noexcept {
    const id_bucket& bucket = buckets_[home(digest)];
    const unsigned places = bucket.places_with(id_bucket::tag_of(digest));
    detail::prefetch(&bucket, bucket.passed != 0 ? sizeof bucket : 0);  // A `find` would go on there.
    return detail::choose(places != 0, bucket.ids[id_bucket::first_of(places | 1U << (id_bucket::width - 1))], 0U);
  }

  SERIATE_INLINE record_id find(key_digest digest, auto&& matches) const {
    for (std::size_t at = home(digest);;) {
      const id_bucket& bucket = buckets_[at];
      for (unsigned places = bucket.places_with(id_bucket::tag_of(digest)); places != 0; places &= places - 1) {
        const record_id id = bucket.ids[id_bucket::first_of(places)];
        if (matches(id)) return id;
      }
      if (bucket.passed == 0) return no_record;
      at = (at + 1) & last_;
      if (at == home(digest)) return no_record;
    }
  }

  /// New keys get nearly all events, so a new record goes where `guess` finds it if it can: before any other with
  /// its tag.
  SERIATE_INLINE void insert(key_digest digest, record_id id) noexcept {
    const id_bucket::tag tag = id_bucket::tag_of(digest);
    for (std::size_t at = home(digest);; at = (at + 1) & last_) {
      id_bucket& bucket = buckets_[at];
      if (const unsigned vacant = bucket.places_with(id_bucket::tag::vacant); vacant != 0) [[likely]] {
        const unsigned first = id_bucket::first_of(vacant | bucket.places_with(tag));
        bucket.tags[id_bucket::first_of(vacant)] = tag;
        bucket.ids[id_bucket::first_of(vacant)] = bucket.ids[first];
        bucket.ids[first] = id;
        return;
      }
      ++bucket.passed;
    }
  }

  /// The record is in the table.
  SERIATE_INLINE void erase(key_digest digest, record_id id) noexcept {
    for (std::size_t at = home(digest);; at = (at + 1) & last_) {
      id_bucket& bucket = buckets_[at];
      for (unsigned places = bucket.places_with(id_bucket::tag_of(digest)); places != 0; places &= places - 1) {
        if (bucket.ids[id_bucket::first_of(places)] == id) [[likely]] {
          bucket.tags[id_bucket::first_of(places)] = id_bucket::tag::vacant;
          return;
        }
      }
      --bucket.passed;
    }
  }

 private:
  std::size_t home(key_digest digest) const noexcept {
    return static_cast<std::size_t>(std::uint64_t{digest} >> shift_);
  }

  id_bucket* buckets_ = nullptr;
  std::size_t last_ = 0;
  unsigned shift_ = 32;
};

}  // namespace seriate::detail
