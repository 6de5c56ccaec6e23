#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace input {

/// It reaches from 1678 to 2261.
using instant = std::chrono::sys_time<std::chrono::nanoseconds>;

/// The values of the flags of the same names. Messages refer to those flags, so a program offers them all.
struct time_options {
  std::string timezone = "UTC";     ///< For times with no offset: "Europe/Berlin", "+02:00" or "local".
  std::string time_unit = "auto";   ///< Of Unix times: "s", "ms", "us" (or "µs"), "ns", or "auto" to go by size.
  std::string date_order = "auto";  ///< Of 03/04/2025: "dmy", "mdy", or "auto" to refuse it if it could be either.
  std::string format{};             ///< `--time-format`. If it is empty, each time's spelling is recognised.
  std::optional<int> year{};        ///< Of the first time that has none.
  /// Gives `year` the same meaning in several files: the `last_day()` of a parser that has read the first time.
  std::optional<std::chrono::sys_days> last_day{};
};

/// Reads RFC 3339 times, Unix times and the dates of logs and spreadsheets, exactly, to the nanosecond.
class time_parser {
 public:
  /// Throws `input::error` for an unknown zone, unit or order. Times with no year, and no `options.year`, are
  /// taken to be from the year before the file at `path` was written, or before now if that is not a file.
  explicit time_parser(const time_options& options = {}, const std::string& path = {});
  ~time_parser();

  /// Nothing if `text` is not a time, or is an ambiguous or a rounded one.
  [[nodiscard]] std::optional<instant> parse(std::string_view text) {
    instant result;
    return parse(text, result) ? std::optional{result} : std::nullopt;
  }
  /// The same without a `std::optional`, which GCC copies in a way that stalls the processor.
  [[nodiscard]] bool parse(std::string_view text, instant& result);
  /// Why the last `parse` gave nothing, such as `time "1.74E+12" has been rounded ...`.
  [[nodiscard]] std::string_view problem() const noexcept { return problem_; }
  /// The end of the twelve months in which times with no year are put.
  [[nodiscard]] std::optional<std::chrono::sys_days> last_day() const noexcept;

  /// The last time that was read. It tells which is meant in the hour that comes twice when the clocks go back, so set
  /// it when going on in the middle of a file.
  instant previous = instant::min();

 private:
  class state;
  std::unique_ptr<state> state_;
  std::string problem_;
};

/// Reads "250ms", "1.5s", "3min", "1h30m" or "0", exactly. The units are ns, us, µs, ms, s, m, min, h and d.
/// Throws `input::error` for anything else, a number with no unit included.
[[nodiscard]] std::chrono::nanoseconds parse_duration(std::string_view text);

/// For a span that somebody chose: "0 s", "250 ms", "4.544 s", "3 min". Exact, and `parse_duration` reads it back.
[[nodiscard]] std::string format_duration(std::chrono::nanoseconds span);

/// For a span that was measured, to three digits: "4.54 s", "11.2 min", "52 d".
[[nodiscard]] std::string roughly(std::chrono::nanoseconds span);

}  // namespace input
