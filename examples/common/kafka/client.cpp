#include "kafka/client.hpp"

#include <array>
#include <tuple>
#include <utility>

namespace kafka {
namespace {

using error_text = std::array<char, 512>;

void set(rd_kafka_conf_t* conf, const properties& settings) {
  for (const auto& [name, value, origin] : settings) {
    error_text unsaid{};  // it quotes the value, or a name that may be a piece of a mistyped secret
    const auto result = rd_kafka_conf_set(conf, name.c_str(), value.c_str(), unsaid.data(), unsaid.size());
    if (result == RD_KAFKA_CONF_UNKNOWN) throw error{origin + ": librdkafka has no property of this name"};
    if (result != RD_KAFKA_CONF_OK) {
      throw error{std::string{origin}.append(": librdkafka does not accept this setting of ").append(name)};
    }
  }
}

}  // namespace

client::client(cluster cluster, const role& part) : cluster_{std::move(cluster)}, owner_{part.owner} {
  owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  set(conf.get(), part.defaults);
  set(conf.get(), cluster_.settings);
  set(conf.get(), part.required);
  set(conf.get(), {{"bootstrap.servers", cluster_.brokers}});
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t* handle, int, const char*, const char* text) {
    static_cast<const client*>(rd_kafka_opaque(handle))->log(text);
  });
  if (part.set_callbacks) part.set_callbacks(conf.get());

  error_text cause{};
  handle_.reset(rd_kafka_new(part.type, conf.get(), cause.data(), cause.size()));
  if (!handle_) fail(std::string{"can't start a Kafka client: "} + cause.data());
  std::ignore = conf.release();  // the handle has taken it
}

void client::log(std::string text) const {
  if (cluster_.log) cluster_.log("Kafka: " + without_secrets(std::move(text), cluster_.settings));
}

void client::fail(std::string text) const { throw error{without_secrets(std::move(text), cluster_.settings)}; }

void client::check(rd_kafka_resp_err_t code, std::string_view doing) const {
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) fail(std::string{doing} + ": " + rd_kafka_err2str(code));
}

}  // namespace kafka
