#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "input/field.hpp"
#include "input/text.hpp"
#include "input/time_parser.hpp"
#include "judging/judge.hpp"
#include "parsing/mac_address.hpp"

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
  std::vector<std::string> shifts{};    ///< "gateway.log=2s"
  std::vector<std::string> file_aps{};  ///< "attic.log=attic"
  /// For the optional fields that a flag has named, which some file must have. See `input::field`.
  std::shared_ptr<std::atomic<std::size_t>> result_files{}, ap_files{};

  /// Settles what the files share. `--year` is that of the first one's first line.
  void prepare_for(const std::vector<std::string>& files);
  /// What to ask a reader for: client, time, step, result and ap, in that order, and of a text log the radio.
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
  validator::role role = role::plain;
  bool has_result = false;  ///< If not, it counts as `ok`.
};

/// What a line turned out to be.
struct parsed_line {
  enum class kind { event, other_step, malformed };

  kind is = kind::event;
  validator::event event{};
  std::string_view problem{};  ///< The cause if it is malformed; the step's name, if any, if it is skipped.
};

/// The meanings of a few words, which are looked up in any case.
template <class Meaning>
class word_list {
 public:
  /// False if the word is there already, in which case it keeps its meaning.
  bool add(std::string_view word, Meaning meaning) {
    if (find(word) != nullptr) return false;
    shelves_[shelf_of(word)].push_back({std::string(word), meaning});
    return true;
  }

  [[nodiscard]] const Meaning* find(std::string_view word) const {
    for (const entry& known : shelves_[shelf_of(word)]) {
      if (input::same_word(known.word, word) || input::equal_in_any_case(known.word, word)) return &known.meaning;
    }
    return nullptr;
  }

 private:
  struct entry {
    std::string word;
    Meaning meaning;
  };

  // A letter's low five bits are the same in either case. Most words are alone on their shelf, which spares a search
  // whose length the processor could not predict.
  static constexpr std::size_t shelf_count = 32;
  static std::size_t shelf_of(std::string_view word) {
    return word.empty() ? 0 : (static_cast<unsigned char>(word.back()) + word.size()) % shelf_count;
  }

  std::array<std::vector<entry>, shelf_count> shelves_;
};

/// Turns a line's values into an event.
class event_parser {
 public:
  /// Throws if the vocabulary contradicts itself or the steps. `file` is as the command line names it, and its date
  /// gives missing years unless it `is_live`.
  event_parser(const vocabulary& words, const step_plan& steps, const std::string& file = {}, bool is_live = true);

  /// `values` are those of `vocabulary::fields()`. The views in `line` are valid until the next call. It is filled in
  /// place because copying what has just been put together stalls the processor.
  void parse(std::span<const std::string_view> values, parsed_line& line);

  input::time_parser times;

 private:
  struct result {
    bool ok = true;
    validator::role role = role::plain;
  };
  struct step_meaning {
    step_set steps = 0;
    bool ends = false;
    std::optional<result> implied{};  ///< If the word also gives the result.
  };

  void add_alias(std::string_view alias, const step_plan& steps, const word_list<bool>& endings);
  std::string_view read_event(std::span<const std::string_view> values, const step_meaning& step, event& parsed);
  std::string_view name_of(std::string_view ap, std::string_view radio);

  word_list<step_meaning> steps_;
  word_list<result> results_;
  duration shift_{};
  std::string file_ap_;
  std::string text_;  // A name or a problem that had to be put together.
};

}  // namespace validator
