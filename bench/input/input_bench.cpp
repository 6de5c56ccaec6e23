// Each hand-written part of the readers, beside the library that could do its job. Every row reads the same file from
// the page cache and takes all five fields as text; the libraries are spared matching names in any case, trimming,
// and going on after a bad line.

#define CSV_IO_NO_THREAD
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wstringop-truncation"  // In libfccp's own code, once it is inlined here.
#endif

#include <benchmark/benchmark.h>
#include <cctz/time_zone.h>
#include <csv.h>
#include <fmt/format.h>
#include <libfccp/csv.h>
#include <simdjson.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>
#include <vector>

#include "input/pattern_parser.hpp"
#include "input/reader.hpp"
#include "input/time_parser.hpp"

namespace {

constexpr std::size_t line_count = 500'000;
constexpr std::size_t chunk_size = 128 << 10;

std::string rfc_3339(input::instant time) { return cctz::format("%Y-%m-%dT%H:%M:%E3SZ", time, cctz::utc_time_zone()); }
std::string syslog(input::instant time) { return cctz::format("%b %e %T", time, cctz::utc_time_zone()); }
std::string unix_ms(input::instant time) { return std::to_string(time.time_since_epoch().count() / 1'000'000); }

input::instant time_of(std::size_t line) {
  using namespace std::chrono;
  return sys_days{2025y / 3 / 4} + milliseconds{line * 7919 % 3'600'000};
}

/// A log of connection events, which lasts as long as this does.
class sample {
 public:
  sample(std::string_view header, std::string_view format) {
    constexpr std::array steps{"auth", "assoc", "dhcp", "dns"};
    std::mt19937_64 random{1};
    std::ofstream out{path_};
    out << header;
    for (std::size_t i = 0; i < line_count; ++i) {
      const std::string client = fmt::format("02:00:5e:10:{:02x}:{:02x}", random() % 256, random() % 256);
      out << fmt::format(fmt::runtime(format), client, rfc_3339(time_of(i)), steps.at(random() % 4),
                         random() % 10 == 0 ? "fail" : "ok", random() % 500);
    }
  }
  sample(const sample&) = delete;
  sample& operator=(const sample&) = delete;
  ~sample() { std::filesystem::remove(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  static inline int made = 0;
  std::string path_ = std::filesystem::temp_directory_path() / fmt::format("bench-input-{}-{}", ::getpid(), ++made);
};

const std::string& json_lines() {
  static const sample file{"", R"({{"client":"{}","time":"{}","step":"{}","result":"{}","ap":"ap-{}"}})"
                               "\n"};
  return file.path();
}

const std::string& csv_rows() {
  static const sample file{"client,time,step,result,ap\n", "{},{},{},{},ap-{}\n"};
  return file.path();
}

const std::string& log_lines() {
  static const sample file{"", "{1} ap-{4} hostapd: wlan0: AP-STA-CONNECTED {0} auth_alg=open\n"};
  return file.path();
}

void report(benchmark::State& state, std::size_t count) {
  using benchmark::Counter;
  state.counters["each"] = Counter{static_cast<double>(count), Counter::kIsIterationInvariantRate | Counter::kInvert};
}

/// `read` gives the size of all the values.
void read_file(benchmark::State& state, const std::string& (*file)(), std::size_t (*read)(const std::string&)) {
  const std::string& path = file();
  std::size_t bytes = 0;
  while (state.KeepRunning()) bytes = read(path);
  state.counters["bytes"] = static_cast<double>(bytes);
  report(state, line_count);
}

std::size_t read_fields(const std::string& path, std::vector<std::string> patterns) {
  input::reader reader{path, {{{"client"}, {"time"}, {"step"}, {"result", false}, {"ap", false}}, std::move(patterns)}};
  std::size_t bytes = 0;
  while (reader.next() == input::status::record) {
    for (const std::string_view value : reader.values()) bytes += value.size();
  }
  return bytes;
}

std::size_t with_reader(const std::string& path) { return read_fields(path, {}); }

std::size_t with_openwrt_preset(const std::string& path) {
  std::vector<std::string> patterns;
  for (const auto& [flag, value] : input::read_preset("openwrt")) {
    if (flag == "--pattern") patterns.push_back(value);
  }
  return read_fields(path, patterns);
}

/// Calls `parse` with runs of whole lines, padded for simdjson.
void for_each_chunk(const std::string& path, auto parse) {
  std::vector<char> buffer(chunk_size + simdjson::SIMDJSON_PADDING);
  std::ifstream in{path, std::ios::binary};
  for (std::size_t held = 0; in.read(&buffer[held], static_cast<std::streamsize>(chunk_size - held)).gcount() > 0;) {
    const std::string_view text{buffer.data(), held + static_cast<std::size_t>(in.gcount())};
    const std::size_t whole = text.rfind('\n') + 1;
    parse(text.substr(0, whole));
    held = text.size() - whole;
    std::ranges::copy(text.substr(whole), buffer.begin());
  }
}

std::size_t size_of_members(simdjson::ondemand::object object) {
  std::size_t bytes = 0;
  for (const char* name : {"client", "time", "step", "result", "ap"}) bytes += object[name].get_string().value().size();
  return bytes;
}

std::size_t with_simdjson_by_line(const std::string& path) {
  simdjson::ondemand::parser parser;
  std::size_t bytes = 0;
  for_each_chunk(path, [&](std::string_view lines) {
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      simdjson::ondemand::document document = parser.iterate(line, line.size() + simdjson::SIMDJSON_PADDING);
      bytes += size_of_members(document.get_object());
      lines.remove_prefix(line.size() + 1);
    }
  });
  return bytes;
}

std::size_t with_simdjson_stream(const std::string& path) {
  simdjson::ondemand::parser parser;
  std::size_t bytes = 0;
  for_each_chunk(path, [&](std::string_view lines) {
    simdjson::ondemand::document_stream documents = parser.iterate_many(lines.data(), lines.size(), chunk_size);
    for (auto document : documents) bytes += size_of_members(document.get_object());
  });
  return bytes;
}

std::size_t with_libcsv(const std::string& path) {
  csv_parser parser{};
  csv_init(&parser, 0);
  std::size_t bytes = 0;
  const auto on_cell = [](void*, std::size_t size, void* sum) { *static_cast<std::size_t*>(sum) += size; };
  for_each_chunk(
      path, [&](std::string_view lines) { csv_parse(&parser, lines.data(), lines.size(), on_cell, nullptr, &bytes); });
  csv_free(&parser);
  return bytes;
}

std::size_t with_libfccp(const std::string& path) {
  io::CSVReader<5, io::trim_chars<' '>, io::double_quote_escape<',', '"'>> reader{path};
  reader.read_header(io::ignore_extra_column, "client", "time", "step", "result", "ap");
  std::array<const char*, 5> cells{};
  std::size_t bytes = 0;
  while (reader.read_row(cells[0], cells[1], cells[2], cells[3], cells[4])) {
    for (const std::string_view cell : cells) bytes += cell.size();
  }
  return bytes;
}

void parse_times(benchmark::State& state, std::string (*spell)(input::instant), auto parse) {
  std::vector<std::string> texts(10'000);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = spell(time_of(i));
  while (state.KeepRunning()) {
    for (const std::string& text : texts) benchmark::DoNotOptimize(parse(text));
  }
  report(state, texts.size());
}

void time_parser(benchmark::State& state, std::string (*spell)(input::instant)) {
  input::time_parser parser{{.year = 2025}};
  parse_times(state, spell, [&](const std::string& text) { return *parser.parse(text); });
}

void time_format(benchmark::State& state) {
  input::time_parser parser{{.format = "%Y-%m-%dT%H:%M:%E*S%Ez"}};
  parse_times(state, rfc_3339, [&](const std::string& text) { return *parser.parse(text); });
}

void cctz_parse(benchmark::State& state) {
  const std::string format = "%Y-%m-%dT%H:%M:%E*S%Ez";
  parse_times(state, rfc_3339, [&, utc = cctz::utc_time_zone()](const std::string& text) {
    input::instant time;
    cctz::parse(format, text, utc, &time);
    return time;
  });
}

void from_chars(benchmark::State& state) {
  parse_times(state, unix_ms, [](const std::string& text) {
    std::int64_t count = 0;
    std::from_chars(text.data(), text.data() + text.size(), count);
    return count;
  });
}

BENCHMARK_CAPTURE(read_file, json_reader, json_lines, with_reader);
BENCHMARK_CAPTURE(read_file, json_simdjson_by_line, json_lines, with_simdjson_by_line);
BENCHMARK_CAPTURE(read_file, json_simdjson_stream, json_lines, with_simdjson_stream);
BENCHMARK_CAPTURE(read_file, csv_reader, csv_rows, with_reader);
BENCHMARK_CAPTURE(read_file, csv_libcsv, csv_rows, with_libcsv);
BENCHMARK_CAPTURE(read_file, csv_libfccp, csv_rows, with_libfccp);
BENCHMARK_CAPTURE(read_file, openwrt_log, log_lines, with_openwrt_preset);
BENCHMARK_CAPTURE(time_parser, rfc_3339, rfc_3339);
BENCHMARK_CAPTURE(time_parser, syslog, syslog);
BENCHMARK(time_format);
BENCHMARK(cctz_parse);
BENCHMARK_CAPTURE(time_parser, unix_ms, unix_ms);
BENCHMARK(from_chars);

}  // namespace
