#include "input/reader.hpp"

#include <utility>

#include "input/text.hpp"

namespace input {
namespace {

using outcome = line_source::outcome;

/// What a step of the reader gives if it has only passed a header, a blank row or the like. GCC would return an
/// `optional<status>` through memory, at a cost of several nanoseconds a line.
constexpr auto passed_over = static_cast<status>(-1);

/// The most lines that a CSV row may take, with line breaks inside its quotes.
constexpr std::uint64_t max_row_lines = 100;

}  // namespace

reader::reader(const std::string& path, selection wanted, const reader_options& options)
    : picked_{std::move(wanted)}, lines_{path, options}, from_start_{!options.resume_at} {
  if (!picked_.patterns().empty()) patterns_.emplace(picked_);
  if (!options.resume_at) return;
  layout_ = options.resume_at->layout;
  if (!header().empty()) use_header(options.resume_at->layout, csv_.split(layout_));
  in_body_ = !layout_.empty() && lines_.offset() > 0;
}

status reader::next() {
  while (true) {
    if (const status found = in_body_ && !lines_.skipping() ? read_line() : find_body(); found != passed_over)
      return found;
  }
}

status reader::find_body() {
  if (lines_.skipping()) return skip_overlong();
  const outcome found = detect_layout();
  in_body_ = found == outcome::line;
  return in_body_ ? passed_over : without_line(found);
}

status reader::read_line() {
  const line_source::peeked line = lines_.peek();
  if (line.outcome != outcome::line) return without_line(line.outcome);
  const std::string_view text = without_byte_order_mark(line.text);

  if (!is_csv()) {
    take(line, 1);
    if (trim(text).empty()) return passed_over;
    const bool is_good = patterns_ ? patterns_->parse(text) : json_.parse(text, lines_.ahead(text));
    return is_good ? status::record : status::bad_line;
  }
  if (text.starts_with('#') && header().starts_with(zeek_header)) {
    // Logs that were joined end to end may have other columns.
    in_body_ = !text.starts_with(zeek_header) || !picked_.missing_from(csv_.split(text).names).empty();
    if (in_body_) take(line, 1);
    return passed_over;
  }
  const bool good = csv_.parse(text);
  if (csv_.ended_in_quotes()) return read_row_of_several_lines(line.next, csv_.looks_whole(text));
  take(line, 1);
  // Files that were joined end to end repeat their header.
  if (equal_in_any_case(text, header())) return passed_over;
  if (good) return status::record;
  return csv_.is_blank(text) ? passed_over : status::bad_line;
}

/// A line that ends inside quotes either goes on in the next ones or has a stray quote. It goes on only if that makes
/// a good row and swallows no other.
status reader::read_row_of_several_lines(std::size_t from, bool first_looks_whole) {
  for (std::uint64_t count = 2; count <= max_row_lines; ++count) {
    const line_source::peeked last = lines_.peek(from);
    if (last.outcome == outcome::waiting) return status::waiting;
    if (last.outcome != outcome::line) break;
    from = last.next;

    const bool is_row = csv_.parse(last.text);
    if (is_row && first_looks_whole) break;
    if (last.text.find('"') != std::string_view::npos) {
      if (csv_.parse(lines_.joined(last))) {
        take(last, count);
        return status::record;
      }
      if (!csv_.ended_in_quotes()) break;
    }
    if (is_row) break;
  }
  take(lines_.peek(), 1);
  return csv_.parse(without_byte_order_mark(line_)) ? status::record : status::bad_line;
}

void reader::take(const line_source::peeked& last, std::uint64_t count) noexcept {
  line_ = lines_.joined(last);
  line_number_ = lines_.lines() + 1;
  lines_.consume(last.next, count);
}

status reader::without_line(outcome found) {
  if (found == outcome::overlong) {
    overlong_start_ = lines_.peek().text.substr(0, max_line_bytes);
    return skip_overlong();
  }
  if (found == outcome::waiting) return status::waiting;
  if (!lines_.follows()) {
    if (from_start_ && !json_.names().empty()) picked_.count_down(lines_.name(), json_.names());
    return status::end;
  }
  if (!lines_.next_file()) return status::waiting;
  in_body_ = false;
  return passed_over;
}

status reader::skip_overlong() {
  if (!lines_.skip_line(keep_overlong_)) return status::waiting;
  line_ = overlong_start_;
  line_number_ = lines_.lines();
  picked_.fail_as_overlong();
  return status::bad_line;
}

position reader::position() {
  input::position here = lines_.position();
  here.layout = layout_;
  return here;
}

}  // namespace input
