#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/field.hpp"
#include "input/time_parser.hpp"
#include "judging/steps.hpp"
#include "judging/verdict.hpp"
#include "parsing/mac_address.hpp"
#include "parsing/word_list.hpp"

namespace validator {

/// Of a client or an access point. It keeps every verdict within what a Kafka message may hold.
inline constexpr std::size_t max_name_bytes = std::size_t{64} << 10;

/// What the input calls each field and value.
struct vocabulary {
  std::string client_field = "client";
  std::string time_field = "time";
  std::string step_field = "step";
  std::string result_field = "result";
  std::string ap_field = "ap";
  std::vector<std::string> ok_values{};     ///< Besides ok, true, success and the like.
  std::vector<std::string> fail_values{};   ///< Besides fail, false, failure and the like.
  std::vector<std::string> step_aliases{};  ///< "wpa_auth=auth", or with a result, "auth_failure=auth:fail".
  std::vector<std::string> end_steps{};     ///< Words that end an attempt, besides any step that they stand for.
  input::time_options times{};
  std::vector<std::string> patterns{};
  /// For the optional fields that a flag has named, which some file must have. See `input::field`.
  std::shared_ptr<std::atomic<std::size_t>> result_files{}, ap_files{};

  /// Settles what the files share. `--year` is that of the first one's first line.
  void prepare_for(const std::vector<std::string>& files);
  /// What to ask a reader for: client, time, step, result and ap, in that order.
  [[nodiscard]] input::selection fields() const;
};

/// An event as it was read. Its views point into the reader's values.
struct event {
  mac_address mac = no_mac;  ///< If the client is spelled like one.
  std::string_view client;
  std::string_view ap;  ///< Empty if there is none.
  instant time;
  step_set steps = 0;
  bool ends = false;  ///< It ends the attempt.
  bool ok = true;
  bool has_result = false;  ///< If not, it counts as `ok`.
};

/// What a line turned out to be.
struct parsed_line {
  enum class kind { event, other_step, malformed };

  kind is = kind::event;
  validator::event event{};
  std::string_view problem{};  ///< The cause if it is malformed; the step's name if that is not among the steps.
};

/// Turns a line's values into an event.
class event_parser {
 public:
  /// Throws if the vocabulary contradicts itself or the steps. The date of the file at `path` gives missing years.
  event_parser(const vocabulary& words, const step_plan& steps, const std::string& path = {});

  /// `values` are those of `vocabulary::fields()`. The views in `line` are valid until the next call. It is filled in
  /// place because copying what has just been put together stalls the processor.
  void parse(std::span<const std::string_view> values, parsed_line& line);

 private:
  struct step_meaning {
    step_set steps = 0;
    bool ends = false;
    std::optional<bool> ok{};  ///< If the word also gives the result.
  };

  void add_alias(std::string_view alias, const step_plan& steps, const word_list<bool>& endings);
  parsed_line::kind fill(std::span<const std::string_view> values, parsed_line& line);
  std::string_view explain_result(std::string_view word);

  word_list<step_meaning> steps_;
  word_list<bool> results_;
  input::time_parser times_;
  std::string problem_;
};

}  // namespace validator
