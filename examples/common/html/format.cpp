#include "html/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace html {

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view{"&<>\"'"}.find(c) != std::string_view::npos) {
      escaped += fmt::format("&#{};", int{c});
    } else if (static_cast<unsigned char>(c) < 0x20 && c != '\n' && c != '\t') {
      escaped += "\uFFFD";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string format_count(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string counted(std::uint64_t count, std::string_view noun, std::string_view plural_ending) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural_ending);
}

std::string format_share(double share) {
  if (!(share > 0)) return "0%";
  if (share >= 1) return "100%";
  // Enough decimals for two digits of the distance from none, or for one of the distance from all.
  const double percent = share * 100;
  const double decimals = std::max({1.0, 1 - std::floor(std::log10(percent)), -std::floor(std::log10(100 - percent))});
  std::string text = fmt::format("{:.{}f}", percent, static_cast<int>(std::min(decimals, 15.0)));
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text + "%";
}

std::string format_bytes(double bytes) {
  constexpr std::array<std::string_view, 5> units{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.{}f} {}", bytes, bytes >= 100 || bytes == std::floor(bytes) ? 0 : 1, units[unit]);
}

}  // namespace html
