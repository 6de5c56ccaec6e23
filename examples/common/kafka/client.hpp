#pragma once

#include <librdkafka/rdkafka.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "kafka/properties.hpp"

namespace kafka {

/// Owns one of librdkafka's objects: `owned<rd_kafka_queue_t, rd_kafka_queue_destroy>`.
template <auto Destroy>
struct destroy_with {
  void operator()(auto* object) const noexcept { Destroy(object); }
};
template <class Object, auto Destroy>
using owned = std::unique_ptr<Object, destroy_with<Destroy>>;

/// Takes a line for the operator. It is called from librdkafka's threads too.
using logger = std::function<void(std::string_view)>;

/// Where a cluster is, and how to talk to it.
struct cluster {
  std::string brokers;
  properties settings{};  ///< The user's own, such as TLS and SASL.
  logger log{};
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
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client() = default;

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

 private:
  cluster cluster_;
  void* owner_;
  owned<rd_kafka_t, rd_kafka_destroy> handle_;  // last, for it logs while it is destroyed
};

}  // namespace kafka
