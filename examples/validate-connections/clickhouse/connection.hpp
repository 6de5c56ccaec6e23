#pragma once

#include <curl/curl.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace validator::clickhouse {

struct reply {
  long status = 0;   ///< HTTP's, or 0 if there was no answer.
  std::string text;  ///< The answer, or why there was none.

  /// Whether the same request might succeed later.
  [[nodiscard]] bool may_pass() const;
  /// One line with no secrets.
  [[nodiscard]] std::string describe() const;
};

/// ClickHouse's HTTP interface.
class connection {
 public:
  /// Throws `std::invalid_argument`, without quoting the URL, unless that is an HTTP or HTTPS one.
  explicit connection(const std::string& url);

  /// Each of `parameters` is "setting=value".
  [[nodiscard]] reply post(const std::string& query, std::string_view data = {},
                           std::vector<std::string> parameters = {});

  /// The host and port alone, for the rest of a URL may hold a password.
  [[nodiscard]] const std::string& address() const { return address_; }

 private:
  using url_handle = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

  url_handle url_{curl_url(), curl_url_cleanup};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> session_{curl_easy_init(), curl_easy_cleanup};
  std::string address_;
};

}  // namespace validator::clickhouse
