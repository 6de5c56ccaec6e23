#include "policy.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "input/field.hpp"
#include "input/text.hpp"

namespace seriate::compare {
namespace {

/// One of `span` and `count` is set.
struct rule {
  std::string_view name;
  std::optional<duration> policy::* span = nullptr;
  std::optional<std::size_t> policy::* count = nullptr;
  bool defaults_to_gap = false;
};

constexpr std::array<rule, 7> rules_by_name{{
    {.name = "inactivity", .span = &policy::inactivity, .defaults_to_gap = true},
    {.name = "window", .span = &policy::window},
    {.name = "max_age", .span = &policy::max_age},
    {.name = "max_events", .count = &policy::max_events},
    {.name = "idle", .span = &policy::idle, .defaults_to_gap = true},
    {.name = "max_wait", .span = &policy::max_wait},
    {.name = "capacity", .count = &policy::capacity},
}};

std::size_t parse_count(std::string_view text) {
  std::size_t count = 0;

  const auto [stop, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (failure != std::errc{} || stop != text.data() + text.size() || count == 0) {
    throw input::error{input::quote(text) + " is not a number of events"};
  }
  return count;
}

void add_rule(policy& rules, std::string_view text, std::optional<duration> gap) {
  const std::size_t colon = text.find_first_of(":=");
  std::string name{input::trim(text.substr(0, colon))};
  std::ranges::replace(name, '-', '_');
  const auto* found = std::ranges::find(rules_by_name, name, &rule::name);
  if (found == rules_by_name.end()) {
    throw input::error{
        input::quote(name) +
        " is not a policy; there are inactivity, window, max_age, max_events, idle, max_wait and capacity"};
  }
  if (colon == std::string_view::npos) {
    if (!found->defaults_to_gap) {
      throw input::error{name + " needs a limit, as in " + name + (found->span != nullptr ? ":10min" : ":1000")};
    }
    rules.*found->span = gap;
  } else if (found->span != nullptr) {
    rules.*found->span = input::parse_duration(text.substr(colon + 1));
  } else {
    rules.*found->count = parse_count(input::trim(text.substr(colon + 1)));
  }
}

}  // namespace

policy parse_policy(std::string_view text, std::optional<duration> gap) {
  policy rules;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t stop = std::min(text.find('+', start), text.size());
    add_rule(rules, text.substr(start, stop - start), gap);
    start = stop + 1;
  }
  if (rules.window == duration::zero()) throw input::error{"a window must be longer than 0"};
  return rules;
}

std::string to_string(const policy& rules) {
  if (rules.own != nullptr) return rules.own->name;
  std::string text;
  const auto add = [&](std::string_view name, const std::string& limit) {
    text.append(text.empty() ? "" : "+").append(name).append(":").append(limit);
  };
  for (const rule& each : rules_by_name) {
    if (each.span != nullptr && rules.*each.span) add(each.name, input::format_duration(*(rules.*each.span)));
    if (each.count != nullptr && rules.*each.count) add(each.name, std::to_string(*(rules.*each.count)));
  }
  std::erase(text, ' ');
  return text;
}

}  // namespace seriate::compare
