// The wording of `snapshot_error`s. None of it is a template, so that a check costs its caller one call to compile.
#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <typeinfo>
#include <vector>

#include <boost/core/demangle.hpp>

#include <seriate/snapshot/error.hpp>

namespace seriate::detail {

/// A piece of a message: text, or a number.
struct phrase : std::string {
  phrase(const char* text) : std::string(text) {}
  phrase(const std::string& text) : std::string(text) {}
  phrase(std::integral auto number) : std::string(std::to_string(number)) {}
};

inline std::string join(std::initializer_list<phrase> phrases) {
  std::string text;
  for (const phrase& each : phrases) text += each;
  return text;
}

[[noreturn]] inline void refuse(snapshot_fault cause, std::initializer_list<phrase> message) {
  throw snapshot_error(cause, join(message));
}

[[noreturn]] inline void refuse_damaged(const phrase& fault) {
  refuse(snapshot_fault::damaged, {"the snapshot is damaged: ", fault});
}

/// `found` comes from a snapshot, so it may be of any length and hold any bytes.
[[noreturn]] inline void refuse_type(const phrase& found, const phrase& expected,
                                     const phrase& remedy = "Load it with the types that wrote it") {
  constexpr std::size_t longest = 400;
  std::string shown = found.substr(0, longest) + (found.size() > longest ? "..." : "");
  for (char& c : shown) {
    if (c < ' ' || c > '~') c = '?';
  }
  refuse(snapshot_fault::other_type, {"the snapshot is of another type: it has ", shown, " where this program has ",
                                      expected, ". ", remedy, "; see seriate's docs/recipes/upgrade-a-checkpoint.md"});
}

/// A class's name without its scope and template arguments, which is what compilers agree on.
inline std::string bare_name(const std::type_info& type) {
  std::string name;
  int depth = 0;
  for (const char c : boost::core::demangle(type.name())) {
    if (c == '<') ++depth;
    if (depth == 0) name += c;
    if (c == '>') --depth;
  }
  return name.substr(name.find_last_of(": ") + 1);
}

/// `refuse_type` for a field, naming those of the `suspects` that are the user's. The libraries' classes don't change.
[[noreturn]] inline void refuse_field(const phrase& found, const phrase& expected,
                                      const std::vector<const std::type_info*>& suspects) {
  std::string names;
  for (const std::type_info* type : suspects) {
    const std::string full = boost::core::demangle(type->name());
    if (full.starts_with("std::") || full.starts_with("boost::") || full.starts_with("seriate::")) continue;
    if (const std::string name = " or " + bare_name(*type); !names.starts_with(name)) names.insert(0, name);
  }
  if (names.empty()) refuse_type(found, expected);
  refuse_type(found, expected + ", in " + names.substr(4),
              "If its fields have changed, raise its BOOST_CLASS_VERSION, and let serialize test the version");
}

[[noreturn]] inline void refuse_version(const phrase& subject, unsigned found, unsigned newest) {
  refuse(snapshot_fault::later_version, {"the snapshot is from a later version: it has version ", found, " of ",
                                         subject, ", and this program reads up to ", newest});
}

}  // namespace seriate::detail
