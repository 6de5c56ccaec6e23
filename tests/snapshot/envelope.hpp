// The preamble and the frames, written again from docs/formats.md. With it a test can forge a snapshot whose
// checksums hold.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <seriate/detail/snapshot/frames.hpp>

namespace envelope {

inline constexpr std::size_t preamble_size = 32;

inline std::uint64_t number_at(std::string_view bytes, std::size_t at, std::size_t size) {
  std::uint64_t number = 0;
  while (size-- > 0) number = number << 8 | static_cast<unsigned char>(bytes.at(at + size));
  return number;
}

inline void append_number(std::string& bytes, std::uint64_t number, std::size_t size) {
  for (; size > 0; --size, number >>= 8) bytes += static_cast<char>(number & 0xff);
}

struct contents {
  std::string preamble;  // Without its checksum.
  std::string body;

  static contents of(std::string_view snapshot) {
    contents found{std::string(snapshot.substr(0, preamble_size - 8)), ""};
    for (std::size_t at = preamble_size; at < snapshot.size();) {
      const std::size_t size = number_at(snapshot, at, 4) & 0x7fff'ffff;
      found.body += snapshot.substr(at + 8, size);
      at += 8 + size + 8;
    }
    return found;
  }

  [[nodiscard]] std::string sealed(std::size_t frame_size = std::size_t{256} * 1024) const {
    std::string snapshot = preamble;
    std::uint64_t checksum = XXH3_64bits(preamble.data(), preamble.size());
    append_number(snapshot, checksum, 8);
    std::size_t at = 0;
    do {
      const std::string payload = body.substr(at, frame_size);
      at += payload.size();
      const std::uint64_t word = payload.size() | (at == body.size() ? 0x8000'0000 : 0);
      append_number(snapshot, word, 4);
      append_number(snapshot, ~word, 4);
      snapshot += payload;
      checksum = XXH3_64bits_withSeed(payload.data(), payload.size(), checksum ^ word);
      append_number(snapshot, checksum, 8);
    } while (at < body.size());
    return snapshot;
  }
};

}  // namespace envelope
