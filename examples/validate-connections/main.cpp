// validate-connections: the rules of examples/reference-validator, as a service. See docs/programs/validator.md.
//
//   sources/ -> parsing/ -> state/ (the library's stream, and the rules) -> checkpoints/ -> sinks/
#include <exception>
#include <new>
#include <stdexcept>

#include <unistd.h>

#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "program/stop_signal.hpp"
#include "program/summary.hpp"
#include "report/report_file.hpp"
#include "sinks/clickhouse_sink.hpp"
#include "sinks/file_sinks.hpp"
#include "sources/source.hpp"

#ifdef SERIATE_HAS_KAFKA
#include "sinks/kafka_sink.hpp"
#include "sources/kafka/kafka_source.hpp"
#endif

namespace validator {
namespace {

enum exit_status { all_judged = 0, some_rejected = 1, nothing_done = 2, stopped_by_signal = 128 };

int run(const settings& options) {
  check_report(options);
  sink_list sinks;
  std::function<run_result(const run_context&)> source = read_files;
  if (const kafka_settings& kafka = options.kafka; !kafka.brokers.empty()) {
#ifdef SERIATE_HAS_KAFKA
    // The file is read only once, because it may be a pipe from a store of secrets.
    const kafka::cluster cluster{kafka.brokers, kafka::read_properties(kafka.config), log};
    const duration grace = kafka.outage_grace.value_or(options.max_delay.value_or(duration{}));
    const kafka_input input{cluster, kafka.topic, kafka.group, grace, kafka.check_keys};
    if (!kafka.topic.empty()) source = [input](const run_context& context) { return read_topic(context, input); };
    if (!kafka.output_topic.empty()) sinks.push_back(make_kafka_sink(cluster, kafka.output_topic, options.rules.steps));
#else
    throw std::invalid_argument("--kafka: this program was built without librdkafka");
#endif
  }
  if (!options.clickhouse_url.empty()) {
#ifdef SERIATE_HAS_CURL
    sinks.push_back(make_clickhouse_sink(options.clickhouse_url, options.clickhouse_table, options.rules.steps));
#else
    throw std::invalid_argument("--clickhouse: this program was built without libcurl");
#endif
  }
  add_file_sinks(options, sinks);

  if (options.files == std::vector<std::string>{"-"} && ::isatty(STDIN_FILENO) != 0) {
    log("reading events from the terminal; Ctrl-D ends them, and --help says more");
  }
  catch_stop_signals();
  const auto [totals, finite, cut_short] =
      source({options, sinks, [&](auto& so_far) { write_report(options, so_far); }});

  if (cut_short) log(options.checkpoint_dir ? "stopped; the same command goes on from here" : "stopped before the end");
  write_to_log(summarize(totals, options));
  write_report(options, totals);
  if (cut_short) return stopped_by_signal + stop_signal();
  if (!finite || totals.malformed + totals.late == 0) return all_judged;
  return totals.malformed == totals.lines() ? nothing_done : some_rejected;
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
