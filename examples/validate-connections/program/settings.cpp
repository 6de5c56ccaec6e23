#include "program/settings.hpp"

#include <fmt/ranges.h>

namespace validator {

bool settings::reads_macs() const {
  const auto is_step = [&](const char* name) { return rules.steps.find(name).has_value(); };
  return mac_clients.value_or(std::ranges::any_of(std::array{"assoc", "association", "dhcp"}, is_step));
}

fingerprint settings::rules_fingerprint() const {
  const auto on_or_off = [](bool is_on) { return is_on ? "on" : "off"; };
  const auto joined = [](const std::vector<std::string>& words) { return fmt::to_string(fmt::join(words, ",")); };
  fingerprint named{{"--steps", rules.steps.text()},
                    {"--gap", input::format_duration(rules.gap)},
                    {"--max-attempt", input::format_duration(rules.max_attempt)},
                    {"--ok-value", joined(vocabulary.ok_values)},
                    {"--fail-value", joined(vocabulary.fail_values)},
                    {"--step-alias", joined(vocabulary.step_aliases)},
                    {"--end-step", joined(vocabulary.end_steps)},
                    {"--mac-clients", mac_clients ? on_or_off(*mac_clients) : ""},
                    {"--timezone", vocabulary.times.timezone},
                    {"--time-unit", vocabulary.times.time_unit},
                    {"--date-order", vocabulary.times.date_order},
                    {"--time-format", vocabulary.times.format},
                    {"--year", vocabulary.times.year ? std::to_string(*vocabulary.times.year) : ""},
                    {"--shift", joined(vocabulary.shifts)},
                    {"--file-ap", joined(vocabulary.file_aps)},
                    {"--pattern", joined(vocabulary.patterns)}};
  const input::selection wanted = vocabulary.fields();
  for (const input::field& field : wanted.fields) {
    if (!field.flag.empty()) named[field.flag] = field.name;
  }
  return named;
}

}  // namespace validator
