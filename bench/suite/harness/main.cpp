// Times seriate beside hand-written baselines on the same events, and checks that all agree.
#include <benchmark/benchmark.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <boost/lexical_cast/try_lexical_convert.hpp>
#include <cstdio>
#include <exception>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include "harness/contest.hpp"
#include "harness/report.hpp"
#include "harness/row.hpp"

namespace bench {
namespace {

void print_usage() {
  std::cout << R"(Usage: seriate-bench [OPTION]... [REGEX]
Runs the rows whose names match REGEX, or all, and prints each one's ratio to its best baseline.

  --list           name the rows, and run nothing
  --scale=FACTOR   multiply the number of events (default 1; the goals are for 1)
  --rounds=N       keep the best of N runs (default 3, and 2 above 20 million events)
  --engines=REGEX  run only the baselines that match; seriate always runs
  --seed=N         generate other events (default 1)
  --csv=FILE       also write a line for each row and engine
  --dump=ROW       write that row's events, of 32 bytes each, to standard output

Google Benchmark's options work too: --benchmark_out=FILE writes JSON.
The status is 1 if an engine fails or two disagree. A missed goal is only reported.
)";
}

struct command {
  settings chosen;
  std::string filter = benchmark::GetBenchmarkFilter();
  std::string csv_path;
  std::string dumped_row;
  bool list = false;
};

template <class Number>
Number positive(const std::string& option_name, const std::string& text) {
  Number value{};
  if (boost::conversion::try_lexical_convert(text, value) && value > 0 && value < 1'000'000) return value;
  throw std::invalid_argument(option_name + " needs a number above 0 and below a million, not '" + text + "'");
}

command parse(int argc, char** argv) {
  static constexpr std::array<option, 8> options{{{"list", no_argument, nullptr, 'l'},
                                                  {"scale", required_argument, nullptr, 's'},
                                                  {"rounds", required_argument, nullptr, 'r'},
                                                  {"engines", required_argument, nullptr, 'e'},
                                                  {"seed", required_argument, nullptr, 'd'},
                                                  {"csv", required_argument, nullptr, 'c'},
                                                  {"dump", required_argument, nullptr, 'u'},
                                                  {}}};
  command given;
  for (int found = 0; (found = getopt_long(argc, argv, "", options.data(), nullptr)) != -1;) {
    switch (found) {
      case 'l':
        given.list = true;
        break;
      case 's':
        given.chosen.scale = positive<double>("--scale", optarg);
        break;
      case 'r':
        given.chosen.rounds = positive<int>("--rounds", optarg);
        break;
      case 'e':
        given.chosen.engines = std::regex(optarg);
        break;
      case 'd':
        given.chosen.seed = positive<std::uint64_t>("--seed", optarg);
        break;
      case 'c':
        given.csv_path = optarg;
        break;
      case 'u':
        given.dumped_row = optarg;
        break;
      default:
        throw std::invalid_argument("see --help");
    }
  }
  const auto rest = std::span(argv, static_cast<std::size_t>(argc)).subspan(static_cast<std::size_t>(optind));
  if (rest.size() > 1) throw std::invalid_argument("give one REGEX; join several with |");
  if (!rest.empty()) given.filter = rest.front();
  return given;
}

void list(const std::vector<row>& rows, const command& given) {
  const std::regex filter(given.filter, std::regex::extended);
  for (const row& entry : rows) {
    if (std::regex_search(entry.name, filter)) std::cout << entry.name << '\n';
  }
}

void dump(const std::vector<row>& rows, const command& given) {
  const auto named = std::ranges::find(rows, given.dumped_row, &row::name);
  if (named == rows.end()) throw std::invalid_argument("no row is named '" + given.dumped_row + "'; see --list");
  const auto events = generate(scaled(named->load, given.chosen.scale), given.chosen.seed);
  if (std::fwrite(events.data(), sizeof(event), events.size(), stdout) != events.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write the events");
  }
}

// Each row is one of Google Benchmark's benchmarks, with every engine's figures as its counters.
class suite : public benchmark::BenchmarkReporter {
 public:
  explicit suite(const command& given) : given_(&given) {
    if (given.csv_path.empty()) return;
    csv_.open(given.csv_path);
    report::write_csv_heading(csv_);
    if (!csv_) throw std::runtime_error("cannot write " + given.csv_path);
  }

  bool run(const std::vector<row>& rows) {
    for (const row& entry : rows) {
      benchmark::RegisterBenchmark(entry.name.c_str(), [this, &entry](benchmark::State& state) {
        while (state.KeepRunning()) run_row(entry, state);
      })->Iterations(1);
    }
    // Google Benchmark matches against the name and this suffix, which a user's $ should not have to spell.
    const std::string filter = std::regex_replace(given_->filter, std::regex(R"(\$)"), "/iterations:1$$");
    return benchmark::RunSpecifiedBenchmarks(this, filter) > 0 && all_agree_;
  }

  bool ReportContext(const Context& /*context*/) override {
    report::print_heading(std::cout);
    return true;
  }

  void ReportRuns(const std::vector<Run>& /*printed by run_row*/) override {}

 private:
  void run_row(const row& entry, benchmark::State& state) {
    try {
      const report results(entry, contest(entry, given_->chosen));
      results.print(std::cout);
      for (const auto& [name, value] : results.counters()) state.counters[name] = value;
      if (!csv_.is_open()) return;
      results.write_csv(csv_);
      if (!csv_) throw std::runtime_error("cannot write " + given_->csv_path);
    } catch (const std::exception& error) {
      std::cerr << entry.name << ": " << error.what() << '\n';
      state.SkipWithError(error.what());
      all_agree_ = false;
    }
  }

  const command* given_;
  std::ofstream csv_;
  bool all_agree_ = true;
};

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv, bench::print_usage);
  const bench::command given = bench::parse(argc, argv);
  const std::vector<bench::row> rows = bench::row_source::all_rows();
  if (given.list) {
    bench::list(rows, given);
  } else if (!given.dumped_row.empty()) {
    bench::dump(rows, given);
  } else if (!bench::suite(given).run(rows)) {
    return 1;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "seriate-bench: " << error.what() << '\n';
  return 2;
}
