#include "input/time_parser.hpp"

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include "input/calendar_time.hpp"
#include "input/field.hpp"
#include "input/file.hpp"
#include "input/text.hpp"

namespace input {
namespace {

namespace chrono = std::chrono;

/// A log with no years covers the twelve months up to its last day. That is this long after the file was written, which
/// allows for zones and fast clocks, or this long after its first line, which leaves three months for older ones.
constexpr chrono::days after_writing{2};
constexpr chrono::days after_first_line{274};

/// A time in the hour that comes twice is of the first pass, unless the file would then go back by more than this.
/// Lines are seldom so far out of order, and a log that gets few lines still notices the clocks going back.
constexpr chrono::minutes longest_step_back{5};

std::optional<std::size_t> places_of_unit(const std::string& name) {
  if (name == "auto") return std::nullopt;
  if (name == "s") return 9;
  if (name == "ms") return 6;
  if (name == "us" || name == "µs") return 3;
  if (name == "ns") return 0;
  throw error{"--time-unit is s, ms, us, ns or auto, not " + quote(name)};
}

date_order order_named(const std::string& name) {
  if (name == "auto") return date_order::unknown;
  if (name == "dmy") return date_order::day_first;
  if (name == "mdy") return date_order::month_first;
  throw error{"--date-order is dmy, mdy or auto, not " + quote(name)};
}

cctz::time_zone zone_named(const std::string& name) {
  if (name == "local") return cctz::local_time_zone();
  if (const auto offset = parse_offset(name)) return cctz::fixed_time_zone(*offset);
  if (cctz::time_zone zone; cctz::load_time_zone(name, &zone)) return zone;
  throw error{"--timezone " + quote(name) +
              " is not known; give a name such as Europe/Berlin, or an offset such as +01:00"};
}

constexpr time_flaw out_of_range = "is outside the years 1678 to 2261; if it is a Unix time, check --time-unit";

/// Whether a number is more likely to be a date or a time of day than a count.
time_flaw other_reading(std::string_view whole) {
  // A spreadsheet keeps 2025-03-04 10:00 as 45720.41667 days. These are the years 2009 to 2036.
  static const RE2 days{R"(4\d{4})"};
  static const RE2 run_together{
      R"(([01]\d|2[0-3])[0-5]\d[0-5]\d|20\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d(\d\d)?)?)"};
  if (RE2::FullMatch(whole, days)) {
    return "is ambiguous: if it is a spreadsheet's count of days, export it as a date; if not, give --time-unit";
  }
  if (!RE2::FullMatch(whole, run_together)) return nullptr;
  return "is ambiguous: if it is a date or a time of day with no separators, give --time-format; if not, --time-unit";
}

/// Sets `result` to `seconds` and `fraction` past the epoch, if that is within the years 1678 to 2261.
time_flaw make_instant(chrono::seconds seconds, chrono::nanoseconds fraction, instant& result) {
  using namespace std::chrono_literals;
  const chrono::sys_seconds whole{seconds};
  if (whole < chrono::sys_days{1678y / 1 / 1} || whole >= chrono::sys_days{2262y / 1 / 1}) return out_of_range;
  result = whole + fraction;
  return nullptr;
}

/// Reads a number with an optional sign, fraction and exponent.
class unix_time_reader {
 public:
  /// `places` are the decimal places from the unit down to the nanosecond. With none, the unit is the largest in which
  /// the number is below 10^11, which is right for all times from March 1973 on.
  explicit unix_time_reader(std::optional<std::size_t> places) : places_{places} {}

  /// Nothing if `text` is not a number at all.
  std::optional<time_flaw> read(std::string_view text, instant& result) {
    const bool negative = text.starts_with('-');
    if (negative) text.remove_prefix(1);
    std::string_view rest = text;
    const std::string_view whole = take_digits(rest);
    const bool comma = rest.starts_with(',');
    if (comma || rest.starts_with('.')) rest.remove_prefix(1);
    const std::string_view fraction = take_digits(rest);
    if (whole.empty() || rest.starts_with('-') || rest.find(':') != std::string_view::npos) return std::nullopt;
    if (rest.empty() && (!comma || whole.size() > 3 || fraction.size() != 3)) {
      return convert(negative, whole, fraction, result);
    }

    static const RE2 scientific{R"([eE]([+-]?\d{1,3}))"};
    if (int exponent = 0; RE2::FullMatch(rest, scientific, &exponent)) {
      // A number whose digits stop short of its ones, such as 1.74E+12, has lost the rest.
      if (exponent > std::ssize(fraction)) {
        return "has been rounded, as a spreadsheet does with long numbers; export it again with all its digits";
      }
      const std::string all =
          std::string(static_cast<std::size_t>(std::max(-exponent, 0)), '0').append(whole).append(fraction);
      const std::size_t point = whole.size() + static_cast<std::size_t>(std::max(exponent, 0));
      return convert(negative, all.substr(0, point), all.substr(point), result);
    }
    static const RE2 grouped{R"(\d{1,3}[,.'’\pZ]+\d{3}(\D.*)?)"};
    if (!RE2::FullMatch(text, grouped)) return std::nullopt;
    return "seems to have thousands separators, which are ambiguous; export it again without them";
  }

 private:
  time_flaw convert(bool negative, std::string_view whole, std::string_view fraction, instant& result) {
    if (!places_ && !counts_time_) {
      if (const time_flaw flaw = other_reading(whole)) return flaw;
      counts_time_ = true;
    }
    while (whole.starts_with('0')) whole.remove_prefix(1);
    const std::size_t places = places_.value_or(9 - 3 * ((std::clamp<std::size_t>(whole.size(), 9, 18) - 9) / 3));
    if (whole.size() + places > 19) return out_of_range;
    const auto size = chrono::duration<std::uint64_t, std::nano>{append_digits(value_of(whole), fraction, places)};
    const auto seconds = chrono::duration_cast<chrono::seconds>(size);
    const int sign = negative ? -1 : 1;
    return make_instant(sign * seconds, sign * chrono::nanoseconds{size - seconds}, result);
  }

  std::optional<std::size_t> places_;
  bool counts_time_ = false;  // A number has come that could be nothing else, so the others are times too.
};

/// Reads times by `--time-format`.
class format_reader {
 public:
  explicit format_reader(std::string format)
      : format_{std::move(format)}, has_year_{has("[YyFDcs]")}, has_offset_{has("[zs]")} {
    if (!has("[deFDcs]")) throw error{"--time-format has no day; --time-field Date+Time joins two fields"};
    // To cctz, %Y takes any number of digits, and Python's %f is %E*f.
    RE2::GlobalReplace(&format_, "%Y", "%E4Y");
    if (!has_year_) format_.insert(0, "%Y ");
    RE2::PartialMatch(format_, "(.*)%([fL])", &before_fraction_, &fraction_letter_);
    RE2::GlobalReplace(&format_, "%[fL]", "%E*f");
  }

  time_flaw read(std::string_view text, calendar_time& result) {
    text_.assign(has_year_ ? "" : "2000 ").append(text);  // A leap year, in which every day exists.
    chrono::sys_seconds time;
    cctz::detail::femtoseconds fraction;  // `cctz::parse` adds the two, which overflows for a year out of range.
    if (!cctz::detail::parse(format_, text_, cctz::utc_time_zone(), &time, &fraction))
      return "does not fit --time-format";
    if (chrono::abs(time.time_since_epoch()) > chrono::years{9000}) return no_such_date;
    if (const std::size_t digits = digits_of_short(fraction); digits == 1 || digits == 2) {
      if (fraction_letter_ == "f")
        return "is ambiguous: for unpadded milliseconds write %L in --time-format, and for decimals %E*f";
      fraction /= digits == 1 ? 100 : 10;
    }
    const auto midnight = chrono::floor<chrono::days>(time);
    const chrono::year_month_day date{midnight};
    result = {date.year(), date.month() / date.day(), time - midnight + chrono::floor<chrono::nanoseconds>(fraction)};
    if (!has_year_) result.year.reset();
    if (has_offset_) result.offset.emplace(0);
    return nullptr;
  }

 private:
  [[nodiscard]] bool has(const std::string& letters) const { return RE2::PartialMatch(format_, "%[E:4*]*" + letters); }

  /// Some logs write 5 ms as ".5", and others 500 ms. This counts the digits at `%f` or `%L`, if they may be so few.
  /// They are those before which the text fits the format so far.
  [[nodiscard]] std::size_t digits_of_short(cctz::detail::femtoseconds fraction) const {
    if (fraction_letter_.empty() || fraction.count() == 0 || (fraction % chrono::milliseconds{10}).count() != 0)
      return 0;
    for (std::size_t at = text_.size() - 1; at > 0; --at) {
      chrono::sys_seconds unused;
      std::string_view rest = std::string_view{text_}.substr(at);
      if (is_digit(text_[at - 1]) || !is_digit(rest[0])) continue;
      if (cctz::parse(before_fraction_, text_.substr(0, at), cctz::utc_time_zone(), &unused))
        return take_digits(rest).size();
    }
    return 0;
  }

  std::string format_, before_fraction_, fraction_letter_;
  bool has_year_;
  bool has_offset_;
  std::string text_;
};

}  // namespace

class time_parser::state {
 public:
  state(const time_options& options, const std::string& path)
      : numbers_{places_of_unit(options.time_unit)},
        dates_{order_named(options.date_order)},
        zone_{zone_named(options.timezone)},
        first_year_{options.year},
        last_day_{options.last_day} {
    if (!options.format.empty()) format_.emplace(options.format);
    if (const auto file = status_of(path); file && !first_year_) {
      last_day_ = chrono::floor<chrono::days>(instant{file->modified}) + after_writing;
    }
  }

  time_flaw read(std::string_view text, instant earlier, instant& result) {
    if (const auto flaw = format_ ? std::nullopt : numbers_.read(text, result)) return *flaw;
    calendar_time shown;
    if (const time_flaw flaw = format_ ? format_->read(text, shown) : dates_.read(text, shown)) return flaw;
    if (const time_flaw flaw = locate(shown, earlier, result)) return flaw;
    up_to_seconds_ = shown.up_to_seconds;
    after_seconds_ = shown.after_seconds;
    minute_ = result - shown.clock % chrono::minutes{1};
    return nullptr;
  }

  /// Most times differ from the one before only in their seconds.
  bool read_in_same_minute(std::string_view text, instant& result) const {
    if (up_to_seconds_.empty() || text.size() < up_to_seconds_.size() + 2 || !text.starts_with(up_to_seconds_))
      return false;
    const std::string_view seconds = text.substr(up_to_seconds_.size(), 2);
    if (seconds[0] < '0' || seconds[0] > '5' || !is_digit(seconds[1])) return false;
    text.remove_prefix(up_to_seconds_.size() + 2);
    result = minute_ + chrono::seconds{(seconds[0] - '0') * 10 + seconds[1] - '0'} + take_fraction(text);
    return equal_in_any_case(text, after_seconds_);
  }

 private:
  friend time_parser;

  time_flaw locate(const calendar_time& shown, instant earlier, instant& result) {
    const chrono::year_month_day date = (shown.year ? *shown.year : year_of(shown.day)) / shown.day;
    if (!date.ok()) return shown.year ? no_such_date : "has no year, and needs a leap year; give --year";

    const auto clock = chrono::floor<chrono::seconds>(shown.clock);
    const chrono::seconds local = chrono::sys_days{date}.time_since_epoch() + clock;
    const chrono::nanoseconds fraction = shown.clock - clock;
    if (shown.offset) return make_instant(local - *shown.offset, fraction, result);

    // The two readings differ only where the clocks were changed.
    const auto found = zone_.lookup(cctz::civil_second{} + local.count());
    using enum cctz::time_zone::civil_lookup::civil_kind;
    if (found.kind == SKIPPED) return "does not exist in --timezone: the clocks went forward over it";
    const auto fits = [&](chrono::sys_seconds reading) {
      if (!shown.zone.empty()) return equal_in_any_case(shown.zone, zone_.lookup(reading).abbr);
      return found.kind == UNIQUE ||
             (earlier != instant::min() && reading + longest_step_back >= floor<chrono::seconds>(earlier));
    };
    for (const chrono::sys_seconds reading : {found.pre, found.post}) {
      if (fits(reading)) return make_instant(reading.time_since_epoch(), fraction, result);
    }
    if (!shown.zone.empty())
      return "has an abbreviation that --timezone does not use on that date; give its zone, such as America/New_York";
    return "is ambiguous in --timezone: the clocks went back over it, and no line before it tells which is meant";
  }

  chrono::year year_of(chrono::month_day day) {
    if (!last_day_ && first_year_) last_day_ = chrono::sys_days{chrono::year{*first_year_} / day} + after_first_line;
    const chrono::year_month_day last =
        last_day_ ? *last_day_ : chrono::floor<chrono::days>(chrono::system_clock::now()) + after_writing;
    return last.year() - chrono::years{day > last.month() / last.day() ? 1 : 0};
  }

  unix_time_reader numbers_;
  calendar_reader dates_;
  std::optional<format_reader> format_;
  cctz::time_zone zone_;
  std::optional<int> first_year_;
  std::optional<chrono::sys_days> last_day_;
  std::string up_to_seconds_, after_seconds_;  // Of the last time that `read` was given.
  instant minute_;
};

time_parser::time_parser(const time_options& options, const std::string& path)
    : state_{std::make_unique<state>(options, path)} {}
time_parser::~time_parser() = default;

bool time_parser::parse(std::string_view text, instant& result) {
  const time_flaw flaw =
      state_->read_in_same_minute(text, result) ? nullptr : state_->read(trim(text), previous, result);
  if (flaw == nullptr) return previous = result, true;
  problem_ = fmt::format("time {} {}", quote(trim(text)), flaw);
  return false;
}

std::optional<chrono::sys_days> time_parser::last_day() const noexcept { return state_->last_day_; }

}  // namespace input
