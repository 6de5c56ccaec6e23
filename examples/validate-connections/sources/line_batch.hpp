#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "input/reader.hpp"
#include "parsing/event_parser.hpp"
#include "program/prefetch.hpp"

namespace validator {

/// How far a file has been read.
struct file_progress {
  input::position position;
  std::optional<std::uint64_t> size;  ///< Nothing for a pipe.
};

/// A copy of some consecutive lines of a file, parsed. It is packed tight, because each of its bytes has to travel from
/// one core to another.
class line_batch {
 public:
  struct line {
    parsed_line parsed;
    std::uint64_t number = 0;
    std::string_view text;  ///< Empty if no `--rejects` file can need it.
  };

  static constexpr std::size_t longest_text = std::size_t{1} << 31;

  [[nodiscard]] bool empty() const { return lines_.empty(); }
  /// Whether it has this many lines, or fewer that are so long that they take as much room as usual ones would.
  [[nodiscard]] bool holds(std::size_t lines) const {
    return lines_.size() >= lines || texts_.size() >= lines * usual_line_bytes;
  }

  void add(const line& added) {
    const parsed_line& parsed = added.parsed;
    const event& found = parsed.event;
    const bool is_event = parsed.is == parsed_line::kind::event;
    packed& to = lines_.emplace_back();
    to.time = found.time;
    to.number = added.number;
    to.is = parsed.is;
    to.text_size = keep(added.text);
    if (!is_event) {
      to.name_size = keep(parsed.problem);
      return;
    }
    to.is_mac = found.mac.has_value();
    to.client = found.mac ? static_cast<std::uint64_t>(*found.mac) : found.client.hash;
    to.name_size = found.mac ? 0 : keep(found.client.text);
    to.ap_size = keep(found.ap.text);
    to.ap_hash = found.ap.hash;
    to.step = found.step;
    to.ok = found.ok;
    to.has_result = found.has_result;
  }

  /// Calls `take(line)` for each. Some lines before a client with a name, it calls `foresee(hash)` with the name's
  /// hash, and halfway from there `expect(hash)`.
  void for_each(auto foresee, auto expect, auto take) const {
    constexpr std::size_t lead = 8;
    std::string_view texts = texts_;
    const auto next_text = [&](std::size_t size) {
      return std::exchange(texts, {texts.data() + size, texts.size() - size}).substr(0, size);
    };
    line each;
    event& found = each.parsed.event;
    for (std::size_t at = 0; at < lines_.size(); ++at) {
      if (at + 4 * lead < lines_.size()) {
        prefetch(&lines_[at + 4 * lead]);
        prefetch(texts.data() + std::min(texts.size(), 4 * lead * usual_name_bytes));
        if (const packed& far = lines_[at + 2 * lead]; !far.is_mac) foresee(far.client_hash());
        if (const packed& near = lines_[at + lead]; !near.is_mac) expect(near.client_hash());
      }
      const packed& from = lines_[at];
      each.number = from.number;
      each.text = next_text(from.text_size);
      each.parsed.is = from.is;
      (from.is == parsed_line::kind::event ? found.client.text : each.parsed.problem) = next_text(from.name_size);
      found.client.hash = from.client_hash();
      found.mac.reset();
      if (from.is_mac) found.mac = mac_address{from.client};
      found.ap.text = next_text(from.ap_size);
      found.ap.hash = from.ap_hash;
      found.time = from.time;
      found.step = from.step;
      found.ok = from.ok;
      found.has_result = from.has_result;
      take(each);
    }
  }

  void clear() {
    lines_.clear();
    texts_.clear();
  }

  input::status stopped_at = input::status::record;  ///< `waiting` or `end`, unless it filled up first.
  file_progress progress;                            ///< Just past its last line.

 private:
  static constexpr std::size_t usual_line_bytes = 128;
  static constexpr std::size_t usual_name_bytes = 16;

  /// Its texts follow those of the line before.
  struct packed {
    [[nodiscard]] std::uint32_t client_hash() const { return static_cast<std::uint32_t>(client); }

    instant time;
    std::uint64_t number = 0;
    std::uint64_t client = 0;  // The address, or the name's hash.
    std::uint32_t ap_hash = 0;
    std::uint32_t text_size = 0;
    std::uint32_t name_size = 0;  // Of the client's name, or of the problem.
    std::uint32_t ap_size = 0;
    parsed_line::kind is{};
    step_index step = 0;
    bool is_mac = false;
    bool ok = false;
    bool has_result = false;
  };

  std::uint32_t keep(std::string_view text) {
    if (!text.empty()) texts_ += text;
    return static_cast<std::uint32_t>(text.size());
  }

  std::vector<packed> lines_;
  std::string texts_;
};

}  // namespace validator
