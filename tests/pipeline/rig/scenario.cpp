#include "rig/scenario.hpp"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <set>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "spelling.hpp"

namespace rig {

using namespace std::chrono_literals;

message event(const std::string& client, traffic::instant time, std::string_view step) {
  return {client,
          fmt::format(R"({{"client":"{}","time":{},"step":"{}"}})", client, time.time_since_epoch().count(), step)};
}

messages connection(const std::string& client, traffic::instant start) {
  return {event(client, start, "assoc"), event(client, start + 100ms, "auth"), event(client, start + 200ms, "dhcp"),
          event(client, start + 300ms, "dns")};
}

messages renewals(traffic::instant start, std::chrono::milliseconds max_delay) {
  messages batch;
  for (int client = 0; client < 6000; ++client) {
    batch.push_back(event(fmt::format("renewing-{}", client), start + max_delay * client / 60, "dhcp"));
  }
  return batch;
}

messages failures_among(const messages& events) {
  messages failures;
  for (const message& each : events) {
    const std::size_t start = each.value.find(R"("time")");
    const std::string time = each.value.substr(start, each.value.find(',', start) - start);
    const auto text = fmt::format(R"({{"client":"{}",{},"step":"auth","result":"fail"}})", *each.key, time);
    failures.push_back({each.key, text, each.partition});
  }
  return failures;
}

void append(messages& to, const messages& more) { to.insert(to.end(), more.begin(), more.end()); }

messages slice(const messages& all, int index, int count) {
  return {all.begin() + std::ssize(all) * index / count, all.begin() + std::ssize(all) * (index + 1) / count};
}

lines distinct_values(const messages& all) {
  std::set<std::string> values;
  for (const message& each : all) values.insert(each.value);
  return {values.begin(), values.end()};
}

scenario::scenario(const traffic::settings& settings, std::chrono::milliseconds max_delay) {
  const traffic::spelling spelling;
  traffic::instant end = settings.start;
  traffic::generate(
      settings,
      [&](const traffic::event& next) {
        message& written = events.emplace_back();
        written.key = spelling.client(next.client);
        written.value = spelling.line(next);
        end = next.arrival;
      },
      [&](const traffic::truth& next) { truths.push_back(spelling.line(next)); });
  append(events, renewals(end, max_delay));
  std::ranges::sort(truths);
}

std::string scenario::text() const {
  std::string all;
  for (const message& next : events) all.append(next.value) += '\n';
  return all;
}

lines scenario::finite_run() const {
  write_file("events.jsonl", text());
  process run{lines{"events.jsonl"}};
  if (status_of(run) != 0) throw std::runtime_error{"the finite run failed: " + run.err()};
  return sorted(split_lines(run.out()));
}

lines as_truths(lines verdicts) {
  for (std::string& line : verdicts) {
    line.erase(1, line.find(R"("client")") - 1);
    line.replace(line.rfind(R"(,"partial")"), std::string::npos, "}");
  }
  return sorted(std::move(verdicts));
}

std::string difference(const lines& found, const lines& expected) {
  std::string text;
  const auto list = [&](std::string_view label, const lines& these, const lines& those) {
    lines only;
    std::ranges::set_difference(these, those, std::back_inserter(only));
    if (only.empty()) return;
    text += fmt::format("{} {}:\n", only.size(), label);
    for (const std::string& line : only | std::views::take(5)) text.append(line) += '\n';
  };
  list("unexpected", found, expected);
  list("missing", expected, found);
  return text;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

lines verdicts_in(const database& clickhouse) {
  lines rows = clickhouse.query(
      "SELECT id, client, ap, start, verdict, step, duration_ms, failures, partial FROM connection_verdicts FINAL "
      "FORMAT JSONEachRow");
  for (std::string& row : rows) row.replace(row.size() - 2, 1, row.ends_with("1}") ? "true" : "false");
  return sorted(std::move(rows));
}

}  // namespace rig
