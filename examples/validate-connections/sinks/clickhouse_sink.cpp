#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "sinks/sink.hpp"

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
    "query=SELECT concat(name, '=') FROM system.settings WHERE match(name, '^input_format_(skip|allow)|insert')";

using url_handle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

std::string part_of(const url_handle& url, CURLUPart part) {
  char* found = nullptr;
  curl_url_get(url.get(), part, &found, CURLU_DEFAULT_PORT);
  const std::unique_ptr<char, decltype(&curl_free)> text{found, curl_free};
  return text ? text.get() : "";
}

std::size_t keep_answer(char* data, std::size_t /*one*/, std::size_t size, std::string* answer) {
  if (answer->size() < insert_bytes) answer->append(data, size);
  return size;
}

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
  clickhouse_sink(const std::string& url, std::string table, const step_plan& steps)
      : table_{std::move(table)}, steps_{steps} {
    if (!url_ || !session_) throw std::runtime_error{"can't start libcurl"};
    const bool parsed = curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
    if (const std::string scheme = part_of(url_, CURLUPART_SCHEME);
        !parsed || (scheme != "http" && scheme != "https")) {
      throw std::invalid_argument{"--clickhouse takes a URL such as http://localhost:8123"};
    }
    const char* const password = std::getenv("CLICKHOUSE_PASSWORD");
    const char* const user = std::getenv("CLICKHOUSE_USER");
    if ((user || password) && part_of(url_, CURLUPART_USER).empty()) {
      curl_url_set(url_.get(), CURLUPART_USER, user ? user : "default", CURLU_URLENCODE);
    }
    if (password && part_of(url_, CURLUPART_PASSWORD).empty()) {
      curl_url_set(url_.get(), CURLUPART_PASSWORD, password, CURLU_URLENCODE);
    }
    curl_easy_setopt(session_.get(), CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(session_.get(), CURLOPT_CONNECTTIMEOUT, 5L);
    // A server that has gone quiet is given up on, but a slow line is not.
    curl_easy_setopt(session_.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(session_.get(), CURLOPT_LOW_SPEED_TIME, 30L);
    curl_easy_setopt(session_.get(), CURLOPT_WRITEFUNCTION, keep_answer);
  }

  [[nodiscard]] std::string name() const override { return "the ClickHouse table " + table_; }

  void publish(const outbox& box, std::uint64_t /*position*/) override {
    std::string rows;
    for (std::size_t index = 0; index < box.verdict_count(); ++index) {
      append_json(rows, box.verdict_at(index), steps_);
      rows += '\n';
      if (rows.size() >= insert_bytes || index + 1 == box.verdict_count()) insert(std::exchange(rows, {}));
    }
  }

 private:
  void insert(const std::string& rows) {
    std::vector parameters{"query=INSERT INTO " + quoted_table(table_) + ' ' + columns + " FORMAT JSONEachRow"};
    const std::string known = post({settings_query}, "");
    for (const std::string_view setting : pinned_settings) {
      if (known.find(setting.substr(0, setting.size() - 1)) != std::string::npos) parameters.emplace_back(setting);
    }
    // An insert has no answer. Text with status 200 is an error that came after the headers, or not ClickHouse's.
    if (const std::string answer = post(parameters, rows); !answer.empty()) fail(200, answer);
  }

  /// Gives the answer, if its status is 200.
  std::string post(const std::vector<std::string>& parameters, const std::string& body) {
    const url_handle url{curl_url_dup(url_.get()), curl_url_cleanup};
    for (const std::string& parameter : parameters) {
      curl_url_set(url.get(), CURLUPART_QUERY, parameter.c_str(), CURLU_APPENDQUERY | CURLU_URLENCODE);
    }
    std::string answer;
    curl_easy_setopt(session_.get(), CURLOPT_URL, part_of(url, CURLUPART_URL).c_str());
    curl_easy_setopt(session_.get(), CURLOPT_POSTFIELDS, body.c_str());
    curl_easy_setopt(session_.get(), CURLOPT_WRITEDATA, &answer);
    if (const CURLcode result = curl_easy_perform(session_.get()); result != CURLE_OK) {
      throw sink_unavailable{address() + ": " + curl_easy_strerror(result)};
    }
    long status = 0;
    curl_easy_getinfo(session_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status != 200) fail(status, answer);
    return answer;
  }

  [[noreturn]] void fail(long status, const std::string& answer) const {
    // Only ClickHouse's own words are passed on. A proxy's error page might repeat the URL.
    const bool own = answer.starts_with("Code: ");
    const std::string cause = address() + ": " +
                              (own ? answer.substr(0, std::min<std::size_t>(answer.find('\n'), 400))
                                   : "HTTP status " + std::to_string(status) + ", and not an answer of ClickHouse's");
    // Some releases give status 500 for a wrong password, table or column too. These are the codes of such errors.
    constexpr std::array lasting{16, 26, 27, 60, 81, 117, 164, 452, 497, 516};
    const bool lasts = own && std::ranges::count(lasting, std::strtol(&answer[6], nullptr, 10)) > 0;
    if (!lasts && (status == 408 || status == 429 || status >= 500 || (status == 200 && own))) {
      throw sink_unavailable{cause};
    }
    throw std::runtime_error{"can't write to " + name() + " at " + cause +
                             (status == 404 ? " (clickhouse/schema.sql makes the table)" : "")};
  }

  /// The host and port alone, for the rest of a URL may hold a password.
  [[nodiscard]] std::string address() const {
    return part_of(url_, CURLUPART_HOST) + ':' + part_of(url_, CURLUPART_PORT);
  }

  std::string table_;
  const step_plan& steps_;
  url_handle url_{curl_url(), curl_url_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> session_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

std::unique_ptr<sink> make_clickhouse_sink(const settings& options) {
  return std::make_unique<clickhouse_sink>(options.clickhouse_url, options.clickhouse_table, options.rules.steps);
}

}  // namespace validator
