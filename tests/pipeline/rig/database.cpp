#include "rig/database.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <sstream>
#include <stdexcept>

#include <curl/curl.h>
#include <fmt/format.h>

namespace rig {
namespace {

constexpr std::string_view config = R"(<yandex>
  <logger><console>1</console><level>warning</level></logger>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{port}</http_port>
  <path>{data}/</path>
  <mark_cache_size>67108864</mark_cache_size>
  <users_config>config.xml</users_config>
  <profiles><default>
    <max_threads>1</max_threads>
    <background_pool_size>2</background_pool_size>
    <output_format_json_quote_64bit_integers>0</output_format_json_quote_64bit_integers>
    <output_format_json_escape_forward_slashes>0</output_format_json_escape_forward_slashes>
  </default></profiles>
  <quotas><default/></quotas>
  <users>
    <default><password/>{rights}</default>
    <writer><password>{password}</password>{rights}</writer>
  </users>
</yandex>)";

constexpr std::string_view rights =
    "<networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>";

std::string find_server() {
  const char* const path = std::getenv("PATH");
  std::istringstream folders{std::string{path ? path : ""} + ":/usr/sbin"};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (std::string file = folder + "/clickhouse-server"; access(file.c_str(), X_OK) == 0) return file;
  }
  return {};
}

/// Binds to a free port without listening. The server can then share it, and while the server is away nobody takes it.
int reserve_port(int socket) {
  const int yes = 1;
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 || bind(socket, generic, size) != 0 ||
      getsockname(socket, generic, &size) != 0) {
    throw std::runtime_error{"can't find a free port"};
  }
  return ntohs(address.sin_port);
}

/// Whether the server has run the statement, and its answer.
std::pair<bool, std::string> post(const std::string& url, const std::string& sql) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> session{curl_easy_init(), curl_easy_cleanup};
  std::string answer;
  const auto keep = +[](char* data, std::size_t /*one*/, std::size_t size, std::string* text) {
    text->append(data, size);
    return size;
  };
  curl_easy_setopt(session.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(session.get(), CURLOPT_POSTFIELDS, sql.c_str());
  curl_easy_setopt(session.get(), CURLOPT_WRITEFUNCTION, keep);
  curl_easy_setopt(session.get(), CURLOPT_WRITEDATA, &answer);
  long status = 0;
  if (curl_easy_perform(session.get()) == CURLE_OK) curl_easy_getinfo(session.get(), CURLINFO_RESPONSE_CODE, &status);
  return {status == 200, answer};
}

}  // namespace

bool database::is_chdb() { return std::getenv("SERIATE_TEST_CHDB") != nullptr; }
bool database::is_installed() { return is_chdb() || !find_server().empty(); }

database::database() : port_keeper_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  setenv("no_proxy", "127.0.0.1", 1);
  setenv("CLICKHOUSE_WATCHDOG_ENABLE", "0", 1);  // newer servers would fork, and outlive a kill
  const int port = reserve_port(port_keeper_);
  address_ = "127.0.0.1:" + std::to_string(port);
  write_file("config.xml", fmt::format(config, fmt::arg("port", port),
                                       fmt::arg("data", std::filesystem::absolute("clickhouse").string()),
                                       fmt::arg("password", password), fmt::arg("rights", rights)));
  start();
  run_file("schema.sql");
}

database::~database() { close(port_keeper_); }

void database::start() {
  if (const char* chdb = std::getenv("SERIATE_TEST_CHDB")) {
    const lines script{"python3", SERIATE_SOURCE_DIR "/tests/pipeline/real/chdb_server.py"};
    const lines arguments{address_.substr(address_.find(':') + 1), "clickhouse"};
    server_.emplace(lines{std::string{"PYTHONPATH="} + chdb} + script + arguments, "/usr/bin/env");
  } else {
    server_.emplace(lines{"--config-file=config.xml"}, find_server());
  }
  wait_until("ClickHouse answers", [&] {
    if (server_->has_ended()) throw std::runtime_error{"ClickHouse did not start: " + server_->err()};
    return post(url(), "SELECT 1").first;
  });
}

void database::kill() { server_.reset(); }

lines database::query(const std::string& sql) const {
  const auto [done, answer] = post(url(), sql);
  if (!done) throw std::runtime_error{sql + ": " + answer};
  return split_lines(answer);
}

lines database::run_file(const std::string& name) const {
  return query(read_file(SERIATE_SOURCE_DIR "/examples/validate-connections/clickhouse/" + name));
}

}  // namespace rig
