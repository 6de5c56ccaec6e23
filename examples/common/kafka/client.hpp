#pragma once

#include <librdkafka/rdkafka.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace kafka {

using clock = std::chrono::steady_clock;

/// Its message never holds a secret.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Owns one of librdkafka's objects: `owned<rd_kafka_queue_t, rd_kafka_queue_destroy>`.
template <auto Destroy>
struct destroy_with {
  void operator()(auto* object) const noexcept { Destroy(object); }
};
template <class Object, auto Destroy>
using owned = std::unique_ptr<Object, destroy_with<Destroy>>;

/// One of librdkafka's settings. Of two with the same name, the later counts.
struct property {
  std::string name;
  std::string value;
  std::string origin = "built in";  ///< For messages, which give a bad property's place but never its value.
};
using properties = std::vector<property>;

/// Reads `name=value` lines, skipping empty ones and those that start with `#`. An empty path gives no properties.
[[nodiscard]] properties read_properties(const std::filesystem::path& file);

/// Where a cluster is, and how to talk to it.
struct cluster {
  std::string brokers;
  properties settings{};                        ///< The user's own, such as TLS and SASL.
  std::function<void(std::string_view)> log{};  ///< Takes a line for the operator, from any thread.
};

/// A producer's or a consumer's handle. All that it logs or throws is cleared of secrets.
class client {
 public:
  struct role {
    rd_kafka_type_t type;
    properties defaults{};  ///< The user's settings override these.
    properties required{};  ///< These override the user's settings.
    std::function<void(rd_kafka_conf_t*)> set_callbacks{};
    void* owner = nullptr;
  };

  client(cluster cluster, const role& part);

  [[nodiscard]] rd_kafka_t* get() const noexcept { return handle_.get(); }

  /// In a callback, the role's `owner`.
  template <class Owner>
  [[nodiscard]] static Owner& owner_of(void* opaque) noexcept {
    return *static_cast<Owner*>(static_cast<client*>(opaque)->owner_);
  }

  void log(std::string text) const;
  [[noreturn]] void fail(std::string text) const;
  /// Throws, saying what was being done, unless `code` is a success.
  void check(rd_kafka_resp_err_t code, std::string_view doing) const;

  /// A refusal is an answer such as "wrong password" or "no such topic". A broker gives those for a moment when it has
  /// not yet heard of a change, so they are only noted, and forgotten when a request succeeds.
  void note_refusal(std::string cause);
  void forget_refusals();
  /// Throws if refusals have lasted for ten seconds, or librdkafka has given up.
  void check_refusals(std::string_view doing);

 private:
  cluster cluster_;
  void* owner_;
  std::mutex refusals_;  // guards the next two
  std::optional<clock::time_point> refused_since_;
  std::string refusal_;
  owned<rd_kafka_t, rd_kafka_destroy> handle_;  // last, for it logs while it is destroyed
};

}  // namespace kafka
