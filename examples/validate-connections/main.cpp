// validate-connections: sorts each Wi-Fi client's events, and judges each attempt to connect. See docs/validator.md.
//
//   sources/ -> parsing/ -> state/ (the library's buffer and watermark) -> judging/ -> checkpoints/ -> sinks/
#include <exception>
#include <memory>
#include <new>
#include <vector>

#include <unistd.h>

#include "program/command_line.hpp"
#include "program/extension.hpp"
#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "program/path_checks.hpp"
#include "program/stop_signal.hpp"
#include "program/summary.hpp"
#include "sinks/file_sinks.hpp"
#include "sources/file_source.hpp"

namespace validator {
namespace {

using extension_list = std::vector<std::unique_ptr<extension>>;

enum exit_status { all_judged = 0, some_rejected = 1, nothing_done = 2, stopped_by_signal = 128 };

std::vector<flag> flags_of(const extension_list& extensions) {
  std::vector<flag> flags;
  for (const auto& part : extensions) {
    for (flag& more : part->flags()) flags.push_back(std::move(more));
  }
  return flags;
}

std::unique_ptr<source> source_of(const extension_list& extensions, const settings& options) {
  for (const auto& part : extensions) {
    if (auto made = part->make_source(options)) return made;
  }
  return nullptr;
}

sink_list make_sinks(const extension_list& extensions, const settings& options, file_use use) {
  sink_list sinks;
  for (const auto& part : extensions) part->add_sinks(options, sinks);
  const line_format verdicts = verdict_lines(options.rules.steps);
  if (options.output) sinks.push_back(make_file_sink(*options.output, verdicts, use, options));
  if (sinks.empty()) sinks.push_back(make_standard_output_sink(verdicts));
  // Rejects go first, so that they are known even if the verdicts' sink is down or closed.
  if (options.rejects) sinks.insert(sinks.begin(), make_file_sink(*options.rejects, rejected_lines(), use, options));
  sinks.insert(sinks.begin(), make_reject_log());
  return sinks;
}

int status_of(const run_result& result) {
  const tallies& totals = result.tallies;
  if (result.cut_short) return stopped_by_signal + stop_signal();
  if (!result.finite || totals.malformed + totals.late == 0) return all_judged;
  return totals.malformed == totals.lines() ? nothing_done : some_rejected;
}

int run(int argc, const char* const* argv) {
  const extension_list extensions = make_extensions();
  std::optional<settings> requested = read_command_line(argc, argv, flags_of(extensions));
  if (!requested) return all_judged;
  settings& options = *requested;
  for (const auto& part : extensions) part->configure(options);

  std::unique_ptr<source> input = source_of(extensions, options);
  const file_use use = input ? file_use::shared : file_use::exclusive;
  if (!input && options.files.empty()) {
    options.files = {"-"};
    if (::isatty(STDIN_FILENO) != 0) log("reading events from the terminal; Ctrl-D ends them, and --help says more");
  }
  if (!input) input = std::make_unique<file_source>();
  check_paths(options);

  const sink_list sinks = make_sinks(extensions, options, use);
  const auto report = [&](const tallies& totals) {
    for (const auto& part : extensions) part->report(options, totals);
  };
  catch_stop_signals();
  const run_result result = input->run({options, sinks, report});

  if (result.cut_short)
    log(options.checkpoint_dir ? "stopped; the same command goes on from here" : "stopped before the end");
  write_to_log(summarize(result.tallies, options));
  report(result.tallies);
  return status_of(result);
}

}  // namespace
}  // namespace validator

int main(int argc, char** argv) {
  using namespace validator;
  try {
    return run(argc, argv);
  } catch (const output_closed&) {
    return all_judged;
  } catch (const std::bad_alloc&) {
    validator::log("out of memory; lower --memory-limit to what there is, and stream with --max-delay");
  } catch (const std::exception& error) {
    validator::log(error.what());
  }
  return nothing_done;
}
