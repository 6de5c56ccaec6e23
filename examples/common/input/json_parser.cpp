#include "input/json_parser.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <simdjson.h>

#include <array>
#include <bit>
#include <utility>

#include "input/text.hpp"

namespace input {

namespace json = simdjson::ondemand;
static_assert(padding >= simdjson::SIMDJSON_PADDING);

/// Visits every value of a line, since simdjson's On-Demand parser checks only what is visited. Its DOM parser would
/// check everything, but turns a time such as 1741082400.123456789 into a double.
class json_parser::walk {
 public:
  explicit walk(picked_fields& picked) : picked_{picked} {}

  /// simdjson indexes many lines at once much faster than each alone. But it knows nothing of lines, and a bad one
  /// spoils those after it. So this takes a line only if it is exactly one good object, and else leaves the rest to
  /// `run`.
  bool run_among(std::string_view line, std::string_view ahead) {
    if (!is_streaming_ && bytes_to_leave_ <= 0) start_stream(ahead.substr(0, stream_size));
    bytes_to_leave_ -= std::ssize(line) + 1;
    if (!std::exchange(is_streaming_, false) || next_object() != line.data()) return false;
    start(nullptr, stream_has_escapes_ && line.find('\\') != std::string_view::npos);
    json::document_reference document = (*document_).value_unsafe();
    json::object root;
    if (document.get_object().get(root) != simdjson::SUCCESS || !visit_members(root, 1, {})) return false;
    const char* const end = line.data() + line.size();
    is_streaming_ = (++document_).error() == simdjson::SUCCESS && next_object() > end;
    for (const char* at = end; is_streaming_ && at != next_object(); ++at) is_streaming_ = is_space(*at);
    return is_streaming_ && tied_ == 0;
  }

  /// Lists the members in `names`, unless that is null.
  bool run(std::string_view line, std::vector<std::string>* names) {
    start(names, line.find('\\') != std::string_view::npos);
    if (!trim(line).starts_with('{')) return picked_.fail("not a JSON object");

    json::document document;
    json::object root;
    if (!ok(parser_.iterate(line, line.size() + padding).get(document))) return false;
    if (!ok(document.get_object().get(root)) || !visit_members(root, 1, {})) return false;
    if (document.current_location().error() == simdjson::SUCCESS) return ok(simdjson::TRAILING_CONTENT);
    return tied_ == 0 || picked_.fail("more than one member is called " +
                                      picked_.describe(static_cast<std::size_t>(std::countr_zero(tied_))));
  }

 private:
  /// The path of what no name reaches: elements of arrays, and members under a name so long that each would pay for it.
  static constexpr std::string_view unnamed = "[]";
  static constexpr std::size_t longest_path = 1024;
  static constexpr std::size_t stream_size = 32 << 10;

  struct meaning {
    std::string name;
    std::size_t field = picked_fields::unwanted;
    bool exact = false;
  };

  void start_stream(std::string_view lines) {
    bytes_to_leave_ = std::ssize(lines);
    lines = lines.substr(0, lines.rfind('\n') + 1);
    if (lines.empty() || stream_parser_.iterate_many(lines.data(), lines.size(), stream_size).get(stream_)) return;
    stream_start_ = lines.data();
    stream_has_escapes_ = lines.find('\\') != std::string_view::npos;
    document_ = stream_.begin();
    is_streaming_ = document_.error() == simdjson::SUCCESS;
  }

  [[nodiscard]] const char* next_object() const { return stream_start_ + document_.current_index(); }

  void start(std::vector<std::string>* names, bool has_escapes) {
    picked_.clear();
    names_ = names;
    claimed_exactly_ = claimed_loosely_ = tied_ = visited_ = 0;
    has_escapes_ = has_escapes;
  }

  bool ok(simdjson::error_code code) { return code == simdjson::SUCCESS || refuse(code); }
  [[gnu::cold]] bool refuse(simdjson::error_code code) {
    return picked_.fail(fmt::format("not valid JSON: {}", simdjson::error_message(code)));
  }

  /// The field that the member at `path` is to fill. Of "Time" and "time", the one that is spelt as asked for wins.
  std::size_t field_at(std::string_view path) {
    // Lines seldom differ in their names, so each is first compared with the one that was last in its place.
    auto& [name, index, exact] = recent_[visited_++ % recent_.size()];
    if (!same_word(name, path)) {
      name = path;
      index = picked_.find(path);
      exact = index != picked_fields::unwanted && path == picked_[index].name;
    }
    if (index == picked_fields::unwanted) return index;
    // A member that is as good as the best so far makes a tie, and a better one ends it.
    const std::uint64_t bit = std::uint64_t{1} << index;
    if ((claimed_exactly_ & bit) != 0 && !exact) return picked_fields::unwanted;
    std::uint64_t& rivals = exact ? claimed_exactly_ : claimed_loosely_;
    tied_ = (tied_ & ~bit) | (rivals & bit);
    rivals |= bit;
    return index;
  }

  bool visit_members(json::object& object, std::size_t depth, std::string_view parent) {
    std::string joined;
    for (auto member : object) {
      std::string_view path;
      if (!ok(member.error()) || !ok(key_of(member.value_unsafe(), path))) return false;
      if (depth > 1) {
        path = parent == unnamed || parent.size() > longest_path ? unnamed
                                                                 : joined.assign(parent).append(".").append(path);
      }
      if (!visit(member.value_unsafe().value(), depth, path)) return false;
    }
    return true;
  }

  bool visit_elements(json::array& array, std::size_t depth) {
    for (auto element : array) {
      json::value value;
      if (!ok(element.get(value)) || !visit(value, depth, unnamed)) return false;
    }
    return true;
  }

  [[gnu::always_inline]] bool visit(json::value& value, std::size_t depth, std::string_view path) {
    const std::size_t field = field_at(path);
    std::string_view text = value.raw_json_token();
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    if (text == "{" || text == "[") {
      if (field != picked_fields::unwanted) {
        return picked_.fail(picked_.describe(field) + " holds an object or an array, not text or a number");
      }
      return visit_container(value, depth + 1, path);
    }
    if (!ok(text.starts_with('"') ? read_string(value, text) : read_scalar(value, text))) return false;
    picked_.set(field, path, trim(text));
    if (names_ != nullptr && path != unnamed && names_->size() <= most_quoted) names_->emplace_back(path);
    return true;
  }

  bool visit_container(json::value& value, std::size_t depth, std::string_view path) {
    if (depth > max_nesting) return picked_.fail(fmt::format("nested more than {} levels deep", max_nesting));
    if (json::object object; value.get(object) == simdjson::SUCCESS) return visit_members(object, depth, path);
    json::array array;
    return ok(value.get(array)) && visit_elements(array, depth);
  }

  // In a line with no backslash, each string is just as it was written, and need not be copied.
  simdjson::error_code key_of(json::field& member, std::string_view& key) const {
    if (has_escapes_) return member.unescaped_key().get(key);
    const char* end = member.value().raw_json_token().data() - 2;
    while (*end != '"') --end;
    key = {member.key().raw(), end};
    return simdjson::SUCCESS;
  }

  simdjson::error_code read_string(json::value& value, std::string_view& token) const {
    if (has_escapes_) return value.get(token);
    token = token.substr(1, token.size() - 2);
    return value.get_raw_json_string().error();
  }

  static simdjson::error_code read_scalar(json::value& value, std::string_view& token) {
    // simdjson refuses a number that no double can hold, though it is valid.
    static const RE2 huge{R"(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)"};
    const bool is_word = token == "true" || token == "false" || token == "null";
    const bool valid = is_word || value.get_double().error() == simdjson::SUCCESS || RE2::FullMatch(token, huge);
    if (token == "null") token = token.substr(0, 0);
    return valid ? simdjson::SUCCESS : simdjson::NUMBER_ERROR;
  }

  picked_fields& picked_;
  json::parser parser_;
  std::array<meaning, 64> recent_;
  std::size_t visited_ = 0;
  std::uint64_t claimed_exactly_ = 0, claimed_loosely_ = 0, tied_ = 0;  // A bit for each field.
  std::vector<std::string>* names_ = nullptr;
  bool has_escapes_ = false;

  json::parser stream_parser_;
  json::document_stream stream_;
  json::document_stream::iterator document_;
  const char* stream_start_ = nullptr;
  std::ptrdiff_t bytes_to_leave_ = 0;  // Before the next stream starts, so that no byte is in two.
  bool is_streaming_ = false;
  bool stream_has_escapes_ = false;
};

json_parser::json_parser(picked_fields& picked) : picked_{picked}, walk_{std::make_unique<walk>(picked)} {}
json_parser::~json_parser() = default;

bool json_parser::parse(std::string_view line, std::string_view ahead) {
  if (names_.empty() ? !walk_->run(line, &names_) : !walk_->run_among(line, ahead) && !walk_->run(line, nullptr))
    return false;
  if (picked_.complete()) return true;
  names_.clear();
  walk_->run(line, &names_);
  if (picked_.missing_from(names_).empty()) return false;
  return picked_.fail(fmt::format("{}; the line has {}", picked_.problem(), quote_all(names_)));
}

}  // namespace input
