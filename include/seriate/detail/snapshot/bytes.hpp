// The memory that an archive writes to or reads from. Each field is copied inline, and a virtual function is called
// only at the end of the memory in hand. That is where a snapshot writes or reads its next frame.
#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

#include <seriate/detail/snapshot/preamble.hpp>
#include <seriate/detail/support/lifetime.hpp>

namespace seriate::detail::snapshot {

/// Bytes that grow at the end. Unlike a vector it initialises nothing in advance.
class byte_buffer {
 public:
  byte_buffer() = default;
  byte_buffer(byte_buffer&& other) noexcept { *this = std::move(other); }
  virtual ~byte_buffer() = default;

  byte_buffer& operator=(byte_buffer&& other) noexcept {
    memory_ = std::move(other.memory_);
    end_ = std::exchange(other.end_, nullptr);
    limit_ = std::exchange(other.limit_, nullptr);
    return *this;
  }

  [[nodiscard]] byte* data() const noexcept { return memory_.get(); }
  [[nodiscard]] std::size_t size() const noexcept { return static_cast<std::size_t>(end_ - data()); }
  /// How many more bytes fit in its memory.
  [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::size_t>(limit_ - end_); }

  void cut_to(std::size_t size) noexcept { end_ = data() + size; }

  /// Adds `extra` bytes for the caller to fill. Its capacity is always a power of two.
  byte* extend(std::size_t extra) {
    if (extra > room()) grow(std::bit_ceil(size() + extra));
    return std::exchange(end_, end_ + extra);
  }

  SERIATE_INLINE void put(const void* bytes, std::size_t count) {
    if (count > room()) {
      overflow(static_cast<const byte*>(bytes), count);
    } else if (count != 0) {
      std::memcpy(std::exchange(end_, end_ + count), bytes, count);
    }
  }

 protected:
  /// Does the work of `put` for bytes that have no room.
  SERIATE_NOINLINE virtual void overflow(const byte* bytes, std::size_t count) {
    std::memcpy(extend(count), bytes, count);
  }

 private:
  SERIATE_NOINLINE void grow(std::size_t capacity) {
    std::unique_ptr<byte[]> larger(new byte[capacity]);
    end_ = std::copy(data(), end_, larger.get());
    limit_ = larger.get() + capacity;
    memory_ = std::move(larger);
  }

  std::unique_ptr<byte[]> memory_;
  byte* end_ = nullptr;
  byte* limit_ = nullptr;
};

/// Bytes whose checksum has been verified.
class byte_source : pinned {
 public:
  explicit byte_source(std::span<const byte> bytes = {}, unsigned written_with = own_boost_version()) noexcept
      : boost_version(written_with), rest_(bytes) {}
  virtual ~byte_source() = default;

  /// How many bytes are in memory.
  [[nodiscard]] std::size_t left() const noexcept { return rest_.size(); }

  /// Reads ahead until `size` bytes lie together. Memory grows only with what the input really has, so call this before
  /// allocating for a stored length.
  SERIATE_NOINLINE void require(std::uint64_t size) {
    while (size > left()) {
      if (!read_more()) refuse_field("its end", "more data", suspects);
    }
  }

  /// The next bytes, which are valid until the next call.
  const byte* take(std::uint64_t size) {
    if (size > left()) require(size);
    return std::exchange(rest_, rest_.subspan(static_cast<std::size_t>(size))).data();
  }

  template <class T>
  T get() {
    T value;
    std::memcpy(&value, take(sizeof value), sizeof value);
    return value;
  }

  /// Refuses an input that has more.
  void finish() {
    while (left() == 0) {
      if (!read_more()) return;
    }
    refuse_field("more data", "its end", suspects);
  }

  /// The writer's `BOOST_ARCHIVE_VERSION`.
  unsigned boost_version;
  /// The classes that are being loaded, outermost first, for messages.
  std::vector<const std::type_info*> suspects;

 protected:
  /// Adds to `rest_`, or returns false at the end of the input.
  virtual bool read_more() { return false; }

  std::span<const byte> rest_;
};

}  // namespace seriate::detail::snapshot
