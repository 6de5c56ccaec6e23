#pragma once

#include <optional>
#include <string>

#include "rig/waiting.hpp"

namespace rig {

/// A ClickHouse server of the test's own, on a free port of loopback, with the validator's table. Its files are in the
/// working directory.
class database {
 public:
  /// Of the user `writer`. The user `default` has none.
  static constexpr const char* password = "s3cret-for-tests";

  /// Under real/run it is ClickHouse's current engine behind real/chdb_server.py, which has no users.
  [[nodiscard]] static bool is_chdb();
  /// Whether it is that, or clickhouse-server is on PATH or in /usr/sbin.
  [[nodiscard]] static bool is_installed();

  database();
  database(const database&) = delete;
  database& operator=(const database&) = delete;
  ~database();

  void start();
  void kill();

  /// "127.0.0.1:PORT"
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::string url() const { return "http://" + address_; }
  /// The rows of the answer.
  lines query(const std::string& sql) const;
  /// Runs one of the files in the validator's clickhouse/ folder.
  lines run_file(const std::string& name) const;

 private:
  int port_keeper_;
  std::string address_;
  std::optional<process> server_;
};

}  // namespace rig
