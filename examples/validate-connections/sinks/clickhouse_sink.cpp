#include "sinks/clickhouse_sink.hpp"

#include <array>
#include <stdexcept>
#include <string_view>

#include "clickhouse/connection.hpp"
#include "judging/verdict_json.hpp"

namespace validator {
namespace {

/// ClickHouse likes few, large inserts, and each is held in memory here.
constexpr std::size_t insert_bytes = std::size_t{16} << 20U;

constexpr const char* columns = "(id, client, ap, start, verdict, step, duration_ms, failures, partial)";

/// With other values a server drops fields or rows that don't fit, or answers before it has stored the rows.
constexpr std::array pinned_settings{"input_format_skip_unknown_fields=0", "input_format_allow_errors_num=0",
                                     "input_format_allow_errors_ratio=0", "wait_for_async_insert=1",
                                     "insert_distributed_sync=1"};
/// A server refuses a setting that it does not know, so it is first asked which it has.
constexpr const char* settings_query =
    "SELECT concat(name, '=') FROM system.settings WHERE match(name, '^input_format_(skip|allow)|insert')";

/// "logs.verdicts" becomes "`logs`.`verdicts`".
std::string quoted_table(std::string_view name) {
  std::string text = "`";
  for (const char c : name) {
    if (c == '`' || c == '\\') text += '\\';
    text += c == '.' ? "`.`" : std::string{c};
  }
  return text + '`';
}

class clickhouse_sink final : public sink {
 public:
  clickhouse_sink(const std::string& url, const std::string& table, const step_plan& steps)
      : server_{url},
        table_{table},
        insert_{"INSERT INTO " + quoted_table(table) + ' ' + columns + " FORMAT JSONEachRow"},
        steps_{steps} {}

  [[nodiscard]] std::string name() const override { return "the ClickHouse table " + table_; }

  void publish(const outbox& box, std::uint64_t /*position*/) override {
    std::string rows;
    for (std::size_t index = 0; index < box.verdict_count(); ++index) {
      append_json(rows, box.verdict_at(index), steps_);
      rows += '\n';
      if (rows.size() >= insert_bytes || index + 1 == box.verdict_count()) {
        insert(rows);
        rows.clear();
      }
    }
  }

 private:
  void insert(std::string_view rows) {
    clickhouse::reply reply = server_.post(settings_query);
    std::vector<std::string> settings;
    for (const std::string_view setting : pinned_settings) {
      if (reply.text.find(setting.substr(0, setting.size() - 1)) != std::string::npos) settings.emplace_back(setting);
    }
    if (reply.status == 200) reply = server_.post(insert_, rows, settings);
    // An insert has no answer. Text with status 200 is an error that came after the headers, or not ClickHouse's.
    if (reply.status == 200 && reply.text.empty()) return;
    const std::string cause = server_.address() + ": " + reply.describe();
    if (reply.may_pass()) throw sink_unavailable{cause};
    throw std::runtime_error{"can't write to " + name() + " at " + cause +
                             (reply.status == 404 ? " (clickhouse/schema.sql makes the table)" : "")};
  }

  clickhouse::connection server_;
  std::string table_;
  std::string insert_;
  const step_plan& steps_;
};

}  // namespace

std::unique_ptr<sink> make_clickhouse_sink(const std::string& url, const std::string& table, const step_plan& steps) {
  return std::make_unique<clickhouse_sink>(url, table, steps);
}

}  // namespace validator
