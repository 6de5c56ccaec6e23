#include "clickhouse/connection.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

namespace validator::clickhouse {
namespace {

constexpr std::size_t longest_reply = std::size_t{64} << 20U;

std::string part_of(CURLU* url, CURLUPart part) {
  char* found = nullptr;
  curl_url_get(url, part, &found, CURLU_DEFAULT_PORT);
  const std::unique_ptr<char, decltype(&curl_free)> text{found, curl_free};
  return text ? text.get() : "";
}

std::size_t keep(char* data, std::size_t /*one*/, std::size_t size, void* destination) {
  auto& text = *static_cast<std::string*>(destination);
  if (text.size() > longest_reply) return 0;
  text.append(data, size);
  return size;
}

}  // namespace

bool reply::may_pass() const {
  // Some releases give status 500 for a wrong password or table too. These are the numbers of such errors.
  constexpr std::array lasting{"Code: 16",  "Code: 26",  "Code: 27",  "Code: 60", "Code: 81",
                               "Code: 117", "Code: 164", "Code: 497", "Code: 516"};
  const std::string_view code = std::string_view{text}.substr(0, text.find_first_of(".,"));
  if (std::ranges::count(lasting, code) > 0) return false;
  return status == 0 || status == 408 || status == 429 || status >= 500 || (status == 200 && code.starts_with("Code:"));
}

std::string reply::describe() const {
  if (status == 0) return text;
  // Only ClickHouse's own words are passed on. A proxy's error page might repeat the URL.
  if (!text.starts_with("Code:"))
    return "HTTP status " + std::to_string(status) + ", and not an answer of ClickHouse's";
  return text.substr(0, std::min<std::size_t>(text.find('\n'), 400));
}

connection::connection(const std::string& url) {
  if (!url_ || !session_) throw std::runtime_error{"can't start libcurl"};
  const bool parsed = curl_url_set(url_.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part_of(url_.get(), CURLUPART_SCHEME);
  if (!parsed || (scheme != "http" && scheme != "https")) {
    throw std::invalid_argument{"--clickhouse takes a URL such as http://localhost:8123"};
  }
  address_ = part_of(url_.get(), CURLUPART_HOST) + ':' + part_of(url_.get(), CURLUPART_PORT);

  CURL* const session = session_.get();
  const char* const user = std::getenv("CLICKHOUSE_USER");
  const char* const password = std::getenv("CLICKHOUSE_PASSWORD");
  if (const std::string named = part_of(url_.get(), CURLUPART_USER); named.empty() && (user || password)) {
    curl_easy_setopt(session, CURLOPT_USERNAME, user ? user : "default");
    curl_easy_setopt(session, CURLOPT_PASSWORD, password ? password : "");
  } else if (password && part_of(url_.get(), CURLUPART_PASSWORD).empty()) {
    curl_url_set(url_.get(), CURLUPART_PASSWORD, password, CURLU_URLENCODE);
  }
  curl_easy_setopt(session, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(session, CURLOPT_CONNECTTIMEOUT, 5L);
  // A server that has gone quiet is given up on, but a slow line is not.
  curl_easy_setopt(session, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(session, CURLOPT_LOW_SPEED_TIME, 30L);
  curl_easy_setopt(session, CURLOPT_WRITEFUNCTION, keep);
}

reply connection::post(const std::string& query, std::string_view data, std::vector<std::string> parameters) {
  const url_handle url{curl_url_dup(url_.get()), curl_url_cleanup};
  parameters.push_back("query=" + query);
  for (const std::string& parameter : parameters) {
    curl_url_set(url.get(), CURLUPART_QUERY, parameter.c_str(), CURLU_APPENDQUERY | CURLU_URLENCODE);
  }

  reply answer;
  CURL* const session = session_.get();
  curl_easy_setopt(session, CURLOPT_URL, part_of(url.get(), CURLUPART_URL).c_str());
  curl_easy_setopt(session, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(data.size()));
  curl_easy_setopt(session, CURLOPT_POSTFIELDS, data.empty() ? "" : data.data());
  curl_easy_setopt(session, CURLOPT_WRITEDATA, &answer.text);
  if (const CURLcode result = curl_easy_perform(session); result != CURLE_OK) return {0, curl_easy_strerror(result)};
  curl_easy_getinfo(session, CURLINFO_RESPONSE_CODE, &answer.status);
  return answer;
}

}  // namespace validator::clickhouse
