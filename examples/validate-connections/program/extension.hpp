#pragma once

#include <memory>
#include <string>
#include <vector>

#include "program/settings.hpp"
#include "sinks/sink.hpp"
#include "sources/source.hpp"
#include "state/tallies.hpp"

namespace validator {

/// A flag that takes a value.
struct flag {
  std::string group;       ///< Its heading in `--help`.
  std::string name;        ///< "--topic"
  std::string value_name;  ///< "NAME"
  std::string help;
  std::string* value;  ///< Holds the default, and receives what is given.
};

/// A part that the validator can do without, such as Kafka. Its hooks are called in this order, and any of them may
/// throw to end the program with a message and status 2.
class extension {
 public:
  extension() = default;
  extension(const extension&) = delete;
  extension& operator=(const extension&) = delete;
  virtual ~extension() = default;

  [[nodiscard]] virtual std::vector<flag> flags() = 0;
  /// Checks its flags, and may adjust the settings. They don't change after this, and outlive what is made from them.
  virtual void configure(settings& /*options*/) {}
  /// A source to read instead of files, if its flags ask for one.
  [[nodiscard]] virtual std::unique_ptr<source> make_source(const settings& /*options*/) { return nullptr; }
  /// Adds sinks for verdicts. Standard output gets them only if there is no other.
  virtual void add_sinks(const settings& /*options*/, sink_list& /*sinks*/) {}
  /// Called at the end, and now and then during a run that has none.
  virtual void report(const settings& /*options*/, const tallies& /*totals*/) {}
};

[[nodiscard]] std::vector<std::unique_ptr<extension>> make_extensions();

}  // namespace validator
