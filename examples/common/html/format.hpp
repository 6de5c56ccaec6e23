#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace html {

/// Makes `text` safe between tags and inside quoted attributes.
[[nodiscard]] std::string escape(std::string_view text);

/// "53,615"
[[nodiscard]] std::string format_count(std::uint64_t count);
/// "1 event", "53,615 events"
[[nodiscard]] std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending = "s");
/// A share from 0 to 1: "0%", "0.0019%", "24.3%". Only none is "0%", and only all is "100%".
[[nodiscard]] std::string format_share(double share);
/// "512 B", "1.5 MiB"
[[nodiscard]] std::string format_bytes(double bytes);

}  // namespace html
