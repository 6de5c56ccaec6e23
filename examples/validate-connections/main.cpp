// validate-connections: the rules of examples/reference-validator, as a service. See docs/programs/validator.md.
//
//   sources/ -> parsing/ -> state/ (the library's stream, and the rules) -> checkpoints/ -> sinks/
#include <unistd.h>

#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "report/report.hpp"
#include "sources/source.hpp"

#ifdef SERIATE_HAS_KAFKA
#include "kafka/client.hpp"
#endif

namespace validator {
namespace {

enum exit_status { all_judged = 0, some_rejected = 1, nothing_done = 2, stopped_by_signal = 128 };

int run(const settings& options) {
  write_report(options, nullptr);
  sink_list sinks;
  std::function<run_result()> read = [&] { return read_files(options, sinks); };
  if (const kafka_settings& kafka = options.kafka; !kafka.brokers.empty()) {
#ifdef SERIATE_HAS_KAFKA
    // The file is read only once, because it may be a pipe from a store of secrets.
    const kafka::cluster cluster{kafka.brokers, kafka::read_properties(kafka.config), log};
    if (!kafka.topic.empty()) read = [&, cluster] { return read_topic(options, sinks, cluster); };
    if (!kafka.output_topic.empty()) sinks.push_back(make_kafka_sink(options, cluster));
#else
    throw std::invalid_argument("--kafka: this program was built without librdkafka");
#endif
  }
  if (!options.clickhouse_url.empty()) {
#ifdef SERIATE_HAS_CURL
    sinks.push_back(make_clickhouse_sink(options));
#else
    throw std::invalid_argument("--clickhouse: this program was built without libcurl");
#endif
  }
  add_file_sinks(options, sinks);

  if (options.files == std::vector<std::string>{"-"} && ::isatty(STDIN_FILENO) != 0) {
    log("reading events from the terminal; Ctrl-D ends them, and --help says more");
  }
  catch_stop_signals();
  const auto [totals, finite, cut_short] = read();

  if (cut_short) log(options.checkpoint_dir ? "stopped; the same command goes on from here" : "stopped before the end");
  write_to_log(summarize(totals, options));
  write_report(options, &totals);
  if (cut_short) return stopped_by_signal + stop_signal();
  if (finite && totals.lines() != 0 && totals.events + totals.late == 0) return nothing_done;
  return finite && totals.malformed + totals.late != 0 ? some_rejected : all_judged;
}

}  // namespace
}  // namespace validator

int main(int argc, char** argv) {
  using namespace validator;
  try {
    const std::optional<settings> options = read_command_line(argc, argv);
    return options ? run(*options) : all_judged;
  } catch (const output_closed&) {
    return all_judged;
  } catch (const std::bad_alloc&) {
    validator::log("out of memory; lower --memory-limit to what there is, and stream with --max-delay");
  } catch (const std::exception& error) {
    validator::log(error.what());
  }
  return nothing_done;
}
