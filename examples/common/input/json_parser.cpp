#include "input/json_parser.hpp"

#include <simdjson.h>

#include <algorithm>
#include <string>
#include <vector>

#include "input/scan.hpp"
#include "input/text.hpp"

namespace input {

namespace json = simdjson::ondemand;
static_assert(padding >= simdjson::SIMDJSON_PADDING);

/// Visits every value of a line, since simdjson's On-Demand parser checks only what is visited. Its DOM parser would
/// check everything, but turns a time such as 1741082400.123456789 into a double.
class json_parser::walk {
 public:
  explicit walk(picked_fields& picked) : picked_{picked} {}

  bool run(std::string_view line) {
    picked_.clear();
    values_.clear();
    path_.clear();
    found_.assign(picked_.fields().size(), naming::absent);
    named_twice_ = false;
    if (!trim(line).starts_with('{')) return picked_.fail("not a JSON object");

    json::document document;
    json::object root;
    if (!ok(parser_.iterate(line, line.size() + padding).get(document))) return false;
    if (!ok(document.get_object().get(root)) || !visit_members(root, 1, true)) return false;
    if (document.current_location().error() == simdjson::SUCCESS) return ok(simdjson::TRAILING_CONTENT);
    const auto clash = std::ranges::find_if(
        found_, [](naming n) { return n == naming::exact_twice || n == naming::other_case_twice; });
    if (clash == found_.end()) return true;
    return picked_.fail("more than one member is called " +
                        picked_.describe(static_cast<std::size_t>(clash - found_.begin())));
  }

  /// A shape knows nothing of one member taking another's place.
  [[nodiscard]] bool learnable() const noexcept { return !named_twice_; }
  [[nodiscard]] std::span<const json_shapes::value> values() const noexcept { return values_; }

 private:
  /// Each member of an object would otherwise pay for the length of that object's name.
  static constexpr std::size_t longest_name = 1024;

  /// How well the best member so far fits a field's name.
  enum class naming { absent, other_case, other_case_twice, exact, exact_twice };

  bool ok(simdjson::error_code code) {
    return code == simdjson::SUCCESS || picked_.fail("not valid JSON: " + cause(code));
  }

  static std::string cause(simdjson::error_code code) {
    switch (code) {
      case simdjson::UTF8_ERROR:
        return "the text is not UTF-8";
      case simdjson::UNCLOSED_STRING:
        return "a string has no closing quote";
      case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character";
      case simdjson::STRING_ERROR:
        return "a string holds a bad escape";
      case simdjson::NUMBER_ERROR:
        return "a value is misspelt";
      case simdjson::TRAILING_CONTENT:
        return "more follows the object";
      case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
        return "the line does not end with the object's closing brace";
      default:
        return "a comma, colon, quote or bracket is missing or misplaced";
    }
  }

  /// The field that the member at `path_` is to fill.
  std::size_t claim() {
    const std::size_t index = picked_.find(path_);
    if (index == picked_.unwanted()) return index;
    naming& best = found_[index];
    named_twice_ = named_twice_ || best != naming::absent;
    if (path_ == picked_.fields()[index].name) {
      best = best >= naming::exact ? naming::exact_twice : naming::exact;
      return index;
    }
    if (best >= naming::exact) return picked_.unwanted();
    best = best == naming::absent ? naming::other_case : naming::other_case_twice;
    return index;
  }

  /// Members inside an array are not `reachable` by a name.
  bool visit_members(json::object& object, std::size_t depth, bool reachable) {
    const std::size_t parent_size = path_.size();
    for (auto member : object) {
      std::string_view key;
      json::value value;
      if (!ok(member.unescaped_key().get(key)) || !ok(member.value().get(value))) return false;
      if (depth > 1) path_ += '.';
      path_ += key;
      const bool named = reachable && path_.size() <= longest_name;
      if (!visit(value, depth, named, named ? claim() : picked_.unwanted())) return false;
      path_.resize(parent_size);
    }
    return true;
  }

  bool visit_elements(json::array& array, std::size_t depth) {
    for (auto element : array) {
      json::value value;
      if (!ok(element.get(value)) || !visit(value, depth, false, picked_.unwanted())) return false;
    }
    return true;
  }

  bool visit(json::value& value, std::size_t depth, bool reachable, std::size_t field) {
    std::string_view token = value.raw_json_token();
    while (!token.empty() && is_space(token.back())) token.remove_suffix(1);
    if (token.starts_with('"')) return visit_string(value, token, field);
    if (token != "{" && token != "[") return visit_scalar(token, field);
    if (field != picked_.unwanted()) {
      return picked_.fail(picked_.describe(field) + " holds an object or an array, not text or a number");
    }
    if (depth == max_nesting) return picked_.fail("nested more than " + std::to_string(max_nesting) + " levels deep");
    if (token == "{") {
      json::object object;
      return ok(value.get(object)) && visit_members(object, depth + 1, reachable);
    }
    json::array array;
    return ok(value.get(array)) && visit_elements(array, depth + 1);
  }

  bool visit_string(json::value& value, std::string_view token, std::size_t field) {
    std::string_view text;
    if (!ok(value.get(text))) return false;
    picked_.set(field, trim(text));
    note({token.substr(1, token.size() - 2), json_shapes::kind::string, field});
    return true;
  }

  bool visit_scalar(std::string_view token, std::size_t field) {
    const char* const begin = token.data();
    const char* const end = begin + token.size();
    if (skip_json_scalar(begin, end) != end) return ok(simdjson::NUMBER_ERROR);
    picked_.set(field, token == "null" ? std::string_view{} : token);
    note({token, json_shapes::kind::scalar, field});
    return true;
  }

  void note(const json_shapes::value& value) {
    if (values_.size() <= json_shapes::max_values) values_.push_back(value);
  }

  picked_fields& picked_;
  json::parser parser_;
  std::string path_;
  std::vector<naming> found_;
  bool named_twice_ = false;
  std::vector<json_shapes::value> values_;
};

json_parser::json_parser(picked_fields& picked) : picked_{picked}, walk_{std::make_unique<walk>(picked)} {}
json_parser::~json_parser() = default;

bool json_parser::parse_and_learn(std::string_view line) {
  if (!walk_->run(line)) return false;
  if (walk_->learnable()) shapes_.learn(line, walk_->values());
  return true;
}

}  // namespace input
