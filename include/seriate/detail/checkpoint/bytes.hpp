// The memory that a checkpoint is gathered in and read from, and the pair of Boost archives over it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/snapshot/archive.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate::detail::checkpoint {

using snapshot::byte;

/// Data files are read and written in whole pages, from memory that starts at one.
inline constexpr std::size_t page_size = 4096;

template <class Number>
constexpr Number round_up_to_pages(Number size) noexcept {
  return (size + (page_size - 1)) / page_size * page_size;
}

/// Bytes that start at a page and grow at the end, with nothing initialised in advance.
class byte_buffer {
 public:
  byte_buffer() = default;
  byte_buffer(byte_buffer&& other) noexcept { swap(other); }
  byte_buffer& operator=(byte_buffer&& other) noexcept {
    byte_buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~byte_buffer() { ::operator delete(begin_, alignment_for(capacity())); }

  [[nodiscard]] byte* data() const noexcept { return begin_; }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - begin_); }
  [[nodiscard]] std::size_t capacity() const noexcept { return static_cast<std::size_t>(limit_ - begin_); }
  [[nodiscard]] std::span<byte> bytes() const noexcept { return {begin_, end_}; }

  void cut_to(std::size_t size) noexcept { end_ = begin_ + size; }

  SERIATE_INLINE void make_room(std::size_t size) {
    if (size > static_cast<std::size_t>(limit_ - end_)) [[unlikely]] {
      grow(size);
    }
  }

  /// Adds `size` bytes for the caller to fill.
  SERIATE_INLINE byte* extend(std::size_t size) {
    make_room(size);
    return std::exchange(end_, end_ + size);
  }

  SERIATE_INLINE void put(const void* bytes, std::size_t size) { std::memcpy(extend(size), bytes, size); }

  template <class T>
  void put_all(std::span<T> values) {
    static_assert(std::has_unique_object_representations_v<T>);
    if (!values.empty()) put(values.data(), values.size_bytes());
  }

  /// A buffer that has been on its way to the disk is in no cache, and small writes to it would each wait for memory.
  /// Call this after adding the bytes from `start` on.
  SERIATE_INLINE void prefetch_beyond(std::size_t start) const noexcept {
    constexpr std::size_t lead = 2048;
    const std::size_t end = (std::min)(size(), start + lead) + lead;
    for (std::size_t at = start + lead; at < end; at += 4 * cache_line) {
      SERIATE_UNROLL
      for (std::size_t line = 0; line < 4; ++line) detail::prefetch_to_write(begin_, at + line * cache_line);
    }
  }

  /// Seven bits a byte, the lowest first. All bytes but the last have their top bit set.
  SERIATE_INLINE void put_number(std::uint64_t number) {
    make_room(10);
    byte* next = end_;
    for (; number >= 0x80; number >>= 7) *next++ = static_cast<byte>(number | 0x80);
    *next++ = static_cast<byte>(number);
    end_ = next;
  }

 private:
  static std::align_val_t alignment_for(std::size_t capacity) noexcept {
    return std::align_val_t{capacity >= huge_page ? huge_page : page_size};
  }

  void swap(byte_buffer& other) noexcept {
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
    std::swap(limit_, other.limit_);
  }

  SERIATE_NOINLINE void grow(std::size_t extra) {
    const std::size_t room = round_up_to_pages((std::max)(size() + extra, 2 * capacity()));
    byte_buffer larger;
    larger.begin_ = static_cast<byte*>(::operator new(room, alignment_for(room)));
    larger.limit_ = larger.begin_ + room;
    prefer_huge_pages(larger.begin_, room);
    larger.end_ = std::copy(begin_, end_, larger.begin_);
    swap(larger);
  }

  byte* begin_ = nullptr;
  byte* end_ = nullptr;
  byte* limit_ = nullptr;
};

class engine;

struct memory_sink {
  explicit memory_sink(byte_buffer& destination) noexcept : bytes(&destination) {}

  SERIATE_INLINE void put(const void* source, std::size_t size) const { bytes->put(source, size); }

  byte_buffer* bytes;
  engine* owner = nullptr;  ///< If there is one, it takes care of the containers that the archive meets.
};

/// Bytes whose checksum has been verified.
class memory_source {
 public:
  memory_source(std::span<const byte> bytes, unsigned boost_version) noexcept
      : rest_(bytes), boost_version_(boost_version) {}

  [[nodiscard]] unsigned boost_version() const noexcept { return boost_version_; }
  [[nodiscard]] std::size_t left() const noexcept { return rest_.size(); }

  SERIATE_INLINE void require(std::uint64_t size) const {
    if (size > rest_.size()) refuse_type("its end", "more data");
  }

  SERIATE_INLINE const byte* take(std::uint64_t size) {
    require(size);
    return std::exchange(rest_, rest_.subspan(static_cast<std::size_t>(size))).data();
  }

  SERIATE_INLINE void get(void* destination, std::size_t size) { std::memcpy(destination, take(size), size); }

  template <class T>
  T get() {
    T value;
    get(&value, sizeof value);
    return value;
  }

  SERIATE_INLINE std::uint64_t get_number() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const byte next = *take(1);
      number |= std::uint64_t{next & 0x7fU} << shift;
      if (next < 0x80) return number;
    }
    refuse_damaged("a number is too long");
  }

  void finish() const {
    if (!rest_.empty()) refuse_type("more data", "its end");
  }

  engine* owner = nullptr;  ///< As for the sink.

 private:
  std::span<const byte> rest_;
  unsigned boost_version_;
};

using output_archive = snapshot::basic_output_archive<memory_sink>;
using input_archive = snapshot::basic_input_archive<memory_source>;

}  // namespace seriate::detail::checkpoint

BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::checkpoint::output_archive)
BOOST_SERIALIZATION_REGISTER_ARCHIVE(seriate::detail::checkpoint::input_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::checkpoint::output_archive)
BOOST_SERIALIZATION_USE_ARRAY_OPTIMIZATION(seriate::detail::checkpoint::input_archive)
