// The envelope of a snapshot: a preamble, then frames that each end in a checksum. docs/snapshots.md has the format.
//
// Frames let both directions stream: the writer holds one frame, and the reader hands out no byte of a frame before it
// has verified all of it. Each checksum is seeded with the one before, so frames can't be lost, swapped or repeated.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <istream>
#include <ostream>
#include <string>
#include <vector>

#include <boost/endian/conversion.hpp>

#include <seriate/detail/snapshot/checksum.hpp>
#include <seriate/detail/snapshot/preamble.hpp>
#include <seriate/detail/support/config.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate::detail::snapshot {

inline constexpr std::size_t frame_header_size = 8;
inline constexpr std::uint32_t last_frame_bit = 0x8000'0000;
/// A frame stays in the processor's cache between being filled, summed and written.
inline constexpr std::size_t frame_capacity = std::size_t{256} * 1024;

/// Runs an operation of a stream that may have exceptions turned on. The stream's state says how it went.
template <class Operation>
void without_stream_exceptions(const std::ios& stream, Operation operation) {
  try {
    operation();
  } catch (...) {
    if (stream.good()) throw;
  }
}

class frame_writer {
 public:
  explicit frame_writer(std::ostream& stream) : stream_(stream) {
    resize_frame(4096, 0);  // A small snapshot does not pay for a whole frame.
    const preamble bytes = make_preamble(magic, format_version);
    chain_ = checksum_in(bytes);
    write(bytes.data(), bytes.size());
  }

  frame_writer(const frame_writer&) = delete;
  frame_writer& operator=(const frame_writer&) = delete;
  ~frame_writer() = default;

  SERIATE_INLINE void put(const void* bytes, std::size_t size) {
    if (size > room()) [[unlikely]] {
      put_across_frames(static_cast<const byte*>(bytes), size);
      return;
    }
    byte* const place = next_;
    next_ += size;
    std::memcpy(place, bytes, size);
  }

  void finish() {
    write_frame(last_frame_bit);
    without_stream_exceptions(stream_, [&] { stream_.flush(); });
    check_stream();
  }

 private:
  [[nodiscard]] std::size_t room() const noexcept { return static_cast<std::size_t>(end_ - next_); }

  [[nodiscard]] std::size_t filled() const noexcept {
    return static_cast<std::size_t>(next_ - frame_.data()) - frame_header_size;
  }

  void resize_frame(std::size_t capacity, std::size_t kept) {
    frame_.resize(frame_header_size + capacity + checksum_size);
    next_ = frame_.data() + frame_header_size + kept;
    end_ = frame_.data() + frame_header_size + capacity;
  }

  SERIATE_NOINLINE void put_across_frames(const byte* bytes, std::size_t size) {
    resize_frame(frame_capacity, filled());
    while (size > room()) {
      const std::size_t piece = room();
      put(bytes, piece);
      write_frame(0);
      bytes += piece;
      size -= piece;
    }
    put(bytes, size);
  }

  void write_frame(std::uint32_t flags) {
    const std::size_t size = filled();
    const std::uint32_t word = static_cast<std::uint32_t>(size) | flags;
    boost::endian::store_little_u32(frame_.data(), word);
    boost::endian::store_little_u32(frame_.data() + sizeof word, ~word);
    chain_ = checksum(next_ - size, size, chain_ ^ word);
    boost::endian::store_little_u64(next_, chain_);
    write(frame_.data(), frame_header_size + size + checksum_size);
    next_ -= size;
  }

  void write(const byte* bytes, std::size_t size) {
    without_stream_exceptions(
        stream_, [&] { stream_.write(reinterpret_cast<const char*>(bytes), static_cast<std::streamsize>(size)); });
    check_stream();
  }

  void check_stream() const {
    if (!stream_) throw snapshot_error(snapshot_fault::io, "the snapshot could not be written");
  }

  std::ostream& stream_;
  std::vector<byte> frame_;
  byte* next_ = nullptr;
  byte* end_ = nullptr;
  std::uint64_t chain_ = 0;
};

class frame_reader {
 public:
  explicit frame_reader(std::istream& stream) : stream_(stream) {
    if (!stream_) refuse_stream();
    preamble bytes{};
    const std::size_t found = read_some(bytes.data(), magic.size());
    if (std::memcmp(bytes.data(), magic.data(), found) != 0) {
      throw snapshot_error(snapshot_fault::not_a_snapshot, "the input is not a snapshot: it lacks seriate's signature");
    }
    read(&bytes[found], bytes.size() - found);
    check_preamble(bytes, format_version);
    chain_ = checksum_in(bytes);
    boost_version_ = boost_version_in(bytes);
  }

  frame_reader(const frame_reader&) = delete;
  frame_reader& operator=(const frame_reader&) = delete;
  ~frame_reader() = default;

  [[nodiscard]] unsigned boost_version() const noexcept { return boost_version_; }

  /// Reads ahead until `size` verified bytes lie together. Memory grows with what the stream really has, so this is how
  /// a stored length earns the right to an allocation.
  SERIATE_INLINE void require(std::uint64_t size) {
    while (size > available()) append_frame();
  }

  /// The next bytes, which are valid until the next call.
  SERIATE_INLINE const byte* take(std::uint64_t size) {
    require(size);
    const byte* const bytes = next_;
    next_ += size;
    return bytes;
  }

  SERIATE_INLINE void get(void* destination, std::size_t size) {
    auto* place = static_cast<byte*>(destination);
    while (size > available()) {
      const std::size_t piece = available();
      std::memcpy(place, take(piece), piece);
      place += piece;
      size -= piece;
      append_frame();
    }
    std::memcpy(place, take(size), size);
  }

  /// Reads to the end of the snapshot, and no further.
  void finish() {
    while (available() == 0 && !ended_) append_frame();
    if (available() != 0) refuse_type("more data", "its end");
  }

 private:
  [[nodiscard]] std::size_t available() const noexcept { return static_cast<std::size_t>(end_ - next_); }

  SERIATE_NOINLINE void append_frame() {
    if (ended_) refuse_type("its end", "more data");
    const std::uint64_t start = position_;
    const auto refuse = [&](const char* fault) {
      refuse_damaged("the frame at byte " + std::to_string(start) + " has " + fault);
    };

    std::array<byte, frame_header_size> header{};
    read(header.data(), header.size());
    const std::uint32_t word = boost::endian::load_little_u32(header.data());
    const std::size_t size = word & ~last_frame_bit;
    if (~word != boost::endian::load_little_u32(&header[sizeof word]) || size > frame_capacity)
      refuse("a wrong length");

    make_room(size + checksum_size);
    read(end_, size + checksum_size);
    chain_ = checksum(end_, size, chain_ ^ word);
    if (chain_ != boost::endian::load_little_u64(end_ + size)) refuse("a wrong checksum");
    end_ += size;
    ended_ = (word & last_frame_bit) != 0;
  }

  void make_room(std::size_t size) {
    const std::size_t kept = available();
    if (next_ != buffer_.data()) std::memmove(buffer_.data(), next_, kept);
    if (buffer_.size() < kept + size) buffer_.resize(kept + size);
    next_ = buffer_.data();
    end_ = next_ + kept;
  }

  [[noreturn]] static void refuse_stream() {
    throw snapshot_error(snapshot_fault::io, "the snapshot could not be read");
  }

  std::size_t read_some(byte* bytes, std::size_t size) {
    without_stream_exceptions(
        stream_, [&] { stream_.read(reinterpret_cast<char*>(bytes), static_cast<std::streamsize>(size)); });
    if (stream_.bad()) refuse_stream();
    const auto found = static_cast<std::size_t>(stream_.gcount());
    position_ += found;
    return found;
  }

  void read(byte* bytes, std::size_t size) {
    if (read_some(bytes, size) == size) return;
    throw snapshot_error(snapshot_fault::cut_short,
                         "the snapshot is cut short: it ends after " + std::to_string(position_) + " bytes");
  }

  std::istream& stream_;
  std::vector<byte> buffer_ = std::vector<byte>(checksum_size);
  byte* next_ = buffer_.data();
  byte* end_ = next_;
  std::uint64_t position_ = 0;
  std::uint64_t chain_ = 0;
  unsigned boost_version_ = 0;
  bool ended_ = false;
};

}  // namespace seriate::detail::snapshot
