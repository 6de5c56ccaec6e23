#include "input/time_parser.hpp"

#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <algorithm>

#include "input/calendar_time.hpp"
#include "input/field.hpp"
#include "input/text.hpp"
#include "input/time_flaw.hpp"
#include "input/unix_time.hpp"

namespace input {
namespace {

std::optional<time_unit> unit_named(const std::string& name) {
  if (name == "auto") return std::nullopt;
  if (name == "s") return time_unit::s;
  if (name == "ms") return time_unit::ms;
  if (name == "us" || name == "µs") return time_unit::us;
  if (name == "ns") return time_unit::ns;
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
  cctz::time_zone zone;
  if (cctz::load_time_zone(name, &zone)) return zone;
  throw error{"--timezone " + quote(name) +
              " is not known; give a name such as Europe/Berlin, or an offset such as +01:00"};
}

std::string_view explain(time_flaw flaw) noexcept {
  switch (flaw) {
    case time_flaw::out_of_range:
      return "is outside the years 1678 to 2261; if it is a Unix time, check --time-unit";
    case time_flaw::rounded:
      return "has been rounded, as a spreadsheet does with long numbers; export it again with all its digits";
    case time_flaw::grouped:
      return "seems to have thousands separators, which are ambiguous; export it again without them";
    case time_flaw::serial_date:
      return "is ambiguous: if it is a spreadsheet's count of days, export it as a date; if not, give --time-unit";
    case time_flaw::no_such_date:
      return "is a date or a time of day that does not exist";
    case time_flaw::ambiguous_date:
      return "is ambiguous: the day or the month could be first; say which with --date-order dmy or mdy";
    case time_flaw::short_year:
      return "is ambiguous: its year has only two digits";
    case time_flaw::no_clock:
      return "has been rounded to the day: it has no time of day";
    case time_flaw::no_seconds:
      return "has been rounded to the minute: it has no seconds";
    case time_flaw::unknown_zone:
      return "is ambiguous: its zone is an abbreviation; write an offset, or leave it off and use --timezone";
    case time_flaw::skipped_hour:
      return "does not exist in --timezone: the clocks went forward over it";
    case time_flaw::repeated_hour:
      return "is ambiguous in --timezone: the clocks went back over it; write its offset";
    default:
      return "is neither an RFC 3339 time, such as 2025-03-04T10:00:00Z, nor a Unix time";
  }
}

}  // namespace

class time_parser::state {
 public:
  explicit state(const time_options& options)
      : unit_{unit_named(options.time_unit)},
        order_{order_named(options.date_order)},
        fixed_offset_{parse_offset(options.timezone)} {
    if (!fixed_offset_) zone_ = zone_named(options.timezone);
  }

  bool parse(std::string_view text, instant& result) {
    text = trim(text);
    const bool starts_with_year = text.size() > 4 && text[4] == '-' && is_digit(text[3]);
    time_flaw flaw = starts_with_year ? time_flaw::malformed : parse_unix_time(text, unit_, result);
    if (flaw == time_flaw::malformed) flaw = parse_date(text, result);
    return flaw == time_flaw::none || fail(text, flaw);
  }

  [[nodiscard]] std::string_view problem() const noexcept { return problem_; }

 private:
  bool fail(std::string_view text, time_flaw flaw) {
    problem_ = "time " + quote(text) + " " + std::string{explain(flaw)};
    return false;
  }

  time_flaw parse_date(std::string_view text, instant& result) const {
    calendar_time shown;
    if (const time_flaw flaw = parse_calendar_time(text, order_, shown); flaw != time_flaw::none) return flaw;
    const std::chrono::seconds local = shown.seconds.time_since_epoch();
    if (shown.offset || fixed_offset_) {
      return make_instant((local - (shown.offset ? *shown.offset : *fixed_offset_)).count(), shown.fraction, result);
    }
    const cctz::time_zone::civil_lookup found = zone_.lookup(cctz::civil_second{} + local.count());
    if (found.kind == cctz::time_zone::civil_lookup::SKIPPED) return time_flaw::skipped_hour;
    if (found.kind == cctz::time_zone::civil_lookup::REPEATED) return time_flaw::repeated_hour;
    return make_instant(found.pre.time_since_epoch().count(), shown.fraction, result);
  }

  std::optional<time_unit> unit_;
  date_order order_;
  std::optional<std::chrono::seconds> fixed_offset_;
  cctz::time_zone zone_;
  std::string problem_;
};

time_parser::time_parser(const time_options& options) : state_{std::make_unique<state>(options)} {}
time_parser::time_parser(time_parser&&) noexcept = default;
time_parser& time_parser::operator=(time_parser&&) noexcept = default;
time_parser::~time_parser() = default;

bool time_parser::parse(std::string_view text, instant& result) { return state_->parse(text, result); }
std::string_view time_parser::problem() const noexcept { return state_->problem(); }

}  // namespace input
