// The envelope of a snapshot: a preamble, then frames that each end in a checksum. docs/formats.md has the format.
//
// Frames let both directions stream: the writer holds one frame, and the reader hands out no byte of a frame before it
// has verified all of it. Each checksum is seeded with the one before, so frames can't be lost, swapped or repeated.
#pragma once

#include <istream>
#include <ostream>
#include <vector>

#include <seriate/detail/snapshot/bytes.hpp>

namespace seriate::detail::snapshot {

struct frame_header {
  boost::endian::little_uint32_t word;  ///< The payload's length, plus `last_frame_bit`.
  boost::endian::little_uint32_t complement;
};

using frame_checksum = boost::endian::little_uint64_t;

inline constexpr std::uint32_t last_frame_bit = 0x8000'0000;
/// A frame stays in the processor's cache between being filled, summed and written.
inline constexpr std::size_t frame_capacity = std::size_t{256} * 1024;

/// Runs an operation of a stream that may have exceptions turned on. The stream's state says how it went.
void without_stream_exceptions(const std::ios& stream, auto operation) {
  try {
    operation();
  } catch (...) {
    if (stream.good()) throw;
  }
}

/// Its memory doubles up to a whole frame, so that a small snapshot takes little.
class frame_writer final : public byte_buffer {
 public:
  explicit frame_writer(std::ostream& stream) : stream_(stream) {
    const preamble first{snapshot_signature};
    chain_ = first.sum;
    write(&first, sizeof first);
  }

  void finish() {
    write_frame(last_frame_bit);
    use_stream([&] { stream_.flush(); });
  }

 private:
  void overflow(const byte* bytes, std::size_t count) override {
    while (count != 0) {
      if (size() == frame_capacity) write_frame(0);
      const std::size_t piece = (std::min)(count, frame_capacity - size());
      std::memcpy(extend(piece), std::exchange(bytes, bytes + piece), piece);
      count -= piece;
    }
  }

  void write_frame(std::uint32_t flags) {
    const std::uint32_t word = static_cast<std::uint32_t>(size()) | flags;
    const frame_header header{word, ~word};
    chain_ = checksum(data(), size(), chain_ ^ word);
    write(&header, sizeof header);
    write(data(), size());
    write(&chain_, sizeof chain_);
    cut_to(0);
  }

  void write(const void* bytes, std::size_t count) {
    use_stream([&] { stream_.write(static_cast<const char*>(bytes), static_cast<std::streamsize>(count)); });
  }

  void use_stream(auto operation) {
    without_stream_exceptions(stream_, operation);
    if (!stream_) refuse(snapshot_fault::io, {"the snapshot could not be written"});
  }

  std::ostream& stream_;
  frame_checksum chain_;
};

/// It reads to the end of one snapshot, and no further.
class frame_reader final : public byte_source {
 public:
  /// With `is_alone`, anything after the snapshot is refused.
  explicit frame_reader(std::istream& stream, bool is_alone = false) : stream_(stream), is_alone_(is_alone) {
    preamble first{snapshot_signature};  // So an input that ends within the signature counts as cut short.
    const bool is_whole = try_to_read(&first, sizeof first);
    if (first.start != snapshot_signature) {
      refuse(snapshot_fault::not_a_snapshot, {"the input is not a snapshot: it lacks seriate's signature"});
    }
    if (!is_whole) refuse_cut_short();
    first.check();
    chain_ = first.sum;
    boost_version = first.boost_version;
  }

 private:
  bool read_more() override {
    if (ended_) return false;
    const std::string frame = join({"the frame at byte ", position_});
    frame_header header{};
    read(&header, sizeof header);
    const std::size_t size = header.word & ~last_frame_bit;
    if (header.complement != ~header.word || size > frame_capacity) refuse_damaged(frame + " has a wrong length");

    const std::size_t kept = left();
    if (rest_.data() != buffer_.data()) std::ranges::copy(rest_, buffer_.begin());
    buffer_.resize((std::max)(buffer_.size(), kept + size));
    read(buffer_.data() + kept, size);
    const std::uint64_t expected = checksum(buffer_.data() + kept, size, chain_ ^ header.word);
    read(&chain_, sizeof chain_);
    if (chain_ != expected) refuse_damaged(frame + " has a wrong checksum");
    rest_ = {buffer_.data(), kept + size};

    ended_ = (header.word & last_frame_bit) != 0;
    if (byte extra{}; ended_ && is_alone_ && try_to_read(&extra, 1)) refuse_damaged("other data follows its end");
    return true;
  }

  /// Returns whether the stream had so many bytes.
  bool try_to_read(void* bytes, std::size_t size) {
    const bool had_failed = !stream_;
    without_stream_exceptions(stream_,
                              [&] { stream_.read(static_cast<char*>(bytes), static_cast<std::streamsize>(size)); });
    if (had_failed || stream_.bad()) refuse(snapshot_fault::io, {"the snapshot could not be read"});
    position_ += static_cast<std::uint64_t>(stream_.gcount());
    return !stream_.fail();
  }

  void read(void* bytes, std::size_t size) {
    if (!try_to_read(bytes, size)) refuse_cut_short();
  }

  [[noreturn]] void refuse_cut_short() const {
    refuse(snapshot_fault::cut_short, {"the snapshot is cut short: it ends after ", position_, " bytes"});
  }

  std::istream& stream_;
  bool is_alone_;
  std::vector<byte> buffer_;
  std::uint64_t position_ = 0;
  frame_checksum chain_;
  bool ended_ = false;
};

}  // namespace seriate::detail::snapshot
