#include "judging/steps.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <boost/algorithm/string/split.hpp>

#include "input/text.hpp"

namespace validator {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::split(parts, text, [=](char c) { return c == separator; });
  for (std::string& part : parts) part = std::string(input::trim(part));
  return parts;
}

step_plan::step_plan(std::string_view text) {
  for (const std::string& stage : split(text, ',')) {
    const step_set earlier = required_;
    for (const std::string& step : split(stage, '+')) {
      add(step, earlier);
      text_ += '+';
    }
    text_.back() = ',';
    if (first_stage_size_ == 0) first_stage_size_ = steps_.size();
  }
  text_.pop_back();
  if (required_ == 0) throw std::invalid_argument("every step is optional, so nothing would be checked");
}

void step_plan::add(std::string_view step, step_set prerequisites) {
  const bool optional = step.ends_with('?');
  const std::string_view word = optional ? input::trim(step.substr(0, step.size() - 1)) : step;
  if (word.empty()) throw std::invalid_argument("a step has no name; write them as in auth+assoc,dhcp?,dns");
  if (word.find('?') != std::string_view::npos) {
    throw std::invalid_argument(fmt::format("the ? in {} must come last, and once", input::quote(step)));
  }
  if (find(word)) throw std::invalid_argument(fmt::format("{} is named twice", input::quote(word)));
  if (steps_.size() == max_steps) throw std::invalid_argument(fmt::format("there are more than {} steps", max_steps));

  if (!optional) required_ |= set_of(static_cast<step_index>(steps_.size()));
  steps_.push_back({std::string(word), prerequisites});
  text_.append(word).append(optional ? "?" : "");
}

std::optional<step_index> step_plan::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(steps_, [&](const entry& step) { return input::equal_in_any_case(step.name, name); });
  if (found == steps_.end()) return std::nullopt;
  return static_cast<step_index>(found - steps_.begin());
}

}  // namespace validator
