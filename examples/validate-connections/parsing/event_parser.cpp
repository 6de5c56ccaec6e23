#include "parsing/event_parser.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <seriate/types/time.hpp>

#include "input/reader.hpp"

namespace validator {
namespace {

// Positions in `vocabulary::fields()`.
enum column : std::size_t { client_column, time_column, step_column, result_column, ap_column, radio_column };

/// What one of `settings`, each of them FILE=VALUE, gives a file.
std::string value_for(const std::string& file, const std::vector<std::string>& settings) {
  const auto found =
      std::ranges::find_if(settings, [&](const std::string& each) { return each.starts_with(file + '='); });
  return found == settings.end() ? "" : found->substr(file.size() + 1);
}

}  // namespace

void vocabulary::prepare_for(const std::vector<std::string>& files) {
  if (times.year && !files.empty() && input::status_of(files.front())) {
    input::time_parser first_times(times);
    input::reader first(files.front(), fields());
    for (auto found = first.next(); found != input::status::end; found = first.next()) {
      if (found == input::status::record && first_times.parse(first.values()[time_column])) break;
    }
    times.last_day = first_times.last_day();
  }
  const auto count_files = [&](const std::string& name, std::string_view usual) {
    if (name.empty() || name == usual) return decltype(ap_files){};
    return std::make_shared<std::atomic<std::size_t>>(std::max<std::size_t>(files.size(), 1));
  };
  result_files = count_files(result_field, "result");
  ap_files = count_files(ap_field, "ap");
}

input::selection vocabulary::fields() const {
  input::selection wanted{{{client_field, true, "--client-field"},
                           {time_field, true, "--time-field"},
                           {step_field, true, "--step-field"},
                           {result_field, false, "--result-field", result_files},
                           {ap_field, false, "--ap-field", ap_files}},
                          patterns};
  if (!patterns.empty()) wanted.fields.push_back({"radio", false});
  // A line with no result counts as ok, which must not hide a failure in a field of another name.
  const auto gives_result = [](const std::string& alias) { return alias.find(':') != std::string::npos; };
  if (result_field.empty() || std::ranges::any_of(step_aliases, gives_result)) return wanted;
  wanted.telltales = {"fail", "failed", "failure", "error", "denied", "refused", "rejected", "timeout"};
  wanted.telltales.insert(wanted.telltales.end(), fail_values.begin(), fail_values.end());
  wanted.telltale_field = result_column;
  return wanted;
}

event_parser::event_parser(const vocabulary& words, const step_plan& steps, const std::string& file, bool is_live)
    : times(words.times, is_live ? "" : file), file_ap_(value_for(file, words.file_aps)) {
  if (const std::string span = value_for(file, words.shifts); !span.empty()) {
    shift_ = input::parse_duration(span.substr(span[0] == '-' || span[0] == '+' ? 1 : 0)) * (span[0] == '-' ? -1 : 1);
  }
  if (!input::is_utf8(file_ap_)) throw std::invalid_argument("--file-ap: the name is not UTF-8");
  for (const std::string& word : words.ok_values) results_.add(word, {true});
  for (const std::string& word : words.fail_values) {
    if (!results_.add(word, {false}) && results_.find(word)->ok) {
      throw std::invalid_argument(fmt::format("{} is both an --ok-value and a --fail-value", input::quote(word)));
    }
  }
  // 0 and 1 are not here: as status codes they mean the opposite of what they mean as booleans.
  for (const char* word : {"ok", "true", "success", "succeeded", "successful"}) results_.add(word, {true});
  for (const char* word : {"fail", "false", "failure", "failed"}) results_.add(word, {false});
  results_.add("started", {true, role::started});
  results_.add("renewed", {true, role::renewed});

  word_list<bool> endings;
  for (const std::string& word : words.end_steps) endings.add(word, true);
  for (const std::string& alias : words.step_aliases) add_alias(alias, steps, endings);
  for (step_index step = 0; step < static_cast<step_index>(steps.size()); ++step) {
    steps_.add(steps.name(step), {set_of(step), endings.find(steps.name(step)) != nullptr});
  }
  for (const std::string& word : words.end_steps) steps_.add(word, {0, true, result{}});
}

void event_parser::add_alias(std::string_view alias, const step_plan& steps, const word_list<bool>& endings) {
  const auto refusal = [&](std::string_view cause) {
    return std::invalid_argument(fmt::format("--step-alias {}: {}", input::quote(alias), cause));
  };
  const std::size_t equals = alias.rfind('=');
  if (equals == std::string_view::npos || equals == 0) throw refusal("write it as WORD=STEP or WORD=STEP:RESULT");

  std::string_view target = input::trim(alias.substr(equals + 1));
  std::optional<result> implied;
  if (const std::size_t colon = target.rfind(':'); colon != std::string_view::npos && !steps.find(target)) {
    const result* named = results_.find(target.substr(colon + 1));
    if (named == nullptr) throw refusal("the result must be ok, fail, started or renewed");
    implied = *named;
    target = target.substr(0, colon);
  }
  const std::string_view word = input::trim(alias.substr(0, equals));
  step_meaning meaning{.ends = endings.find(word) != nullptr, .implied = implied};
  for (const std::string& name : split(target, '+')) {
    const std::optional<step_index> step = steps.find(name);
    if (!step && endings.find(name) == nullptr) {
      throw refusal(fmt::format("{} is not among --steps {}", input::quote(name), steps.text()));
    }
    meaning.steps |= step ? set_of(*step) : 0;
    meaning.ends |= endings.find(name) != nullptr;
  }
  if (!steps_.add(word, meaning)) throw refusal("that word already has a meaning");
}

void event_parser::parse(std::span<const std::string_view> values, parsed_line& line) {
  using enum parsed_line::kind;
  const step_meaning* step = steps_.find(values[step_column]);
  line.problem = step == nullptr ? values[step_column] : read_event(values, *step, line.event);
  line.is = line.problem.empty() ? event : malformed;
  if (step == nullptr) line.is = other_step;
}

/// Gives what is wrong with it, if anything is.
std::string_view event_parser::read_event(std::span<const std::string_view> values, const step_meaning& step,
                                          event& parsed) {
  parsed.steps = step.steps;
  parsed.ends = step.ends;

  if (!times.parse(values[time_column], parsed.time)) return times.problem();
  if (shift_ != duration::zero()) parsed.time = seriate::saturating_add(parsed.time, shift_);

  parsed.client = values[client_column];
  parsed.mac = parse_mac(parsed.client);
  parsed.ap = name_of(values[ap_column], values.size() > radio_column ? values[radio_column] : "");
  if (std::max(parsed.client.size(), parsed.ap.size()) > max_name_bytes) {
    return "the name of the client or the access point is longer than 64 KiB";
  }

  static constexpr result unsaid;
  const std::string_view word = values[result_column];
  const result* found = step.implied ? &*step.implied : &unsaid;
  if (!step.implied && !word.empty()) found = results_.find(word);
  if (found == nullptr) {
    parsed.ap = {};  // It may be a view of `text_`.
    text_ = fmt::format("result {} is neither ok nor fail (--ok-value and --fail-value add words)", input::quote(word));
    return text_;
  }
  parsed.ok = found->ok;
  parsed.role = found->role;
  parsed.has_result = found != &unsaid;
  return {};
}

/// A radio stands for its access point if nothing names that.
std::string_view event_parser::name_of(std::string_view ap, std::string_view radio) {
  if (ap.empty()) ap = file_ap_;
  if (ap.empty() || radio.empty()) return ap.empty() ? radio : ap;
  return text_.assign(ap).append(1, radio_mark).append(radio);
}

}  // namespace validator
