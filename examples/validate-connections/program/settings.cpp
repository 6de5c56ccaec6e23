#include "program/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace validator {

fingerprint settings::rules_fingerprint() const {
  const auto joined = [](const std::vector<std::string>& words) { return fmt::to_string(fmt::join(words, ",")); };
  fingerprint named{{"--steps", rules.steps.text()},
                    {"--gap", input::format_duration(rules.gap)},
                    {"--max-attempt", input::format_duration(rules.max_attempt)},
                    {"--ok-value", joined(vocabulary.ok_values)},
                    {"--fail-value", joined(vocabulary.fail_values)},
                    {"--step-alias", joined(vocabulary.step_aliases)},
                    {"--timezone", vocabulary.times.timezone},
                    {"--time-unit", vocabulary.times.time_unit},
                    {"--date-order", vocabulary.times.date_order},
                    {"--time-format", vocabulary.times.format},
                    {"--year", vocabulary.times.year ? std::to_string(*vocabulary.times.year) : ""},
                    {"--pattern", joined(vocabulary.patterns)}};
  const input::selection wanted = vocabulary.fields();
  for (const input::field& field : wanted.fields) named[field.flag] = field.name;
  return named;
}

}  // namespace validator
