#include "kafka/properties.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <string_view>

#include "input/text.hpp"

namespace kafka {
namespace {

bool is_secret(const property& setting) {
  constexpr std::array marks{"password", "passphrase", "secret", "key.pem", "oauthbearer.config", "extensions"};
  return std::ranges::any_of(marks, [&](const char* mark) { return setting.name.find(mark) != std::string::npos; });
}

void star_out(std::string& text, const std::string& secret) {
  constexpr std::string_view stars = "***";
  for (auto at = text.find(secret); at != std::string::npos; at = text.find(secret, at + stars.size())) {
    text.replace(at, secret.size(), stars);
  }
}

}  // namespace

properties read_properties(const std::filesystem::path& file) {
  properties settings;
  if (file.empty()) return settings;
  std::ifstream in{file};
  std::string line;
  for (int number = 1; std::getline(in, line); ++number) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    const std::string_view text = input::trim(line);
    if (text.empty() || text.starts_with('#')) continue;
    const std::string origin = file.string() + ':' + std::to_string(number);
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) throw error{origin + ": expected name=value"};
    settings.push_back(
        {std::string{input::trim(text.substr(0, equals))}, std::string{input::trim(text.substr(equals + 1))}, origin});
  }
  if (!in.eof()) throw error{"can't read the Kafka properties in " + file.string()};
  return settings;
}

std::string without_secrets(std::string text, const properties& settings) {
  for (const property& setting : settings) {
    if (!is_secret(setting)) continue;
    // Word by word, because librdkafka quotes a value from the word at which it could no longer parse it.
    std::istringstream words{setting.value};
    for (std::string word; words >> word;) star_out(text, word);
  }
  return text;
}

}  // namespace kafka
