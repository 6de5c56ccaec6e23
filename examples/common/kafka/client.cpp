#include "kafka/client.hpp"

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <tuple>
#include <utility>

#include "input/text.hpp"

namespace kafka {
namespace {

using error_text = std::array<char, 512>;

bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// `text`, with stars in place of the passwords, keys and tokens among `settings`.
std::string without_secrets(std::string text, const properties& settings) {
  constexpr std::array marks{"password", "passphrase", "secret", "key.pem", "oauthbearer.config", "extensions"};
  for (const property& setting : settings) {
    if (std::ranges::none_of(marks, [&](const char* mark) { return contains(setting.name, mark); })) continue;
    // Word by word, because librdkafka quotes a value from the word at which it could no longer parse it.
    std::istringstream words{setting.value};
    for (std::string word; words >> word;) {
      for (auto at = text.find(word); at != std::string::npos; at = text.find(word, at + 3)) {
        text.replace(at, word.size(), "***");
      }
    }
  }
  return text;
}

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

/// librdkafka logs the failures of connections, and goes on trying by itself. That won't mend a login or a certificate.
void on_error(rd_kafka_t* /*handle*/, int code, const char* reason, void* opaque) {
  const bool login = code == RD_KAFKA_RESP_ERR__AUTHENTICATION && !contains(reason, "Local:");  // not a lost connection
  const bool certificate = code == RD_KAFKA_RESP_ERR__SSL && contains(reason, "certificate");
  if (login || certificate) static_cast<client*>(opaque)->note_refusal(reason);
}

}  // namespace

properties read_properties(const std::filesystem::path& file) {
  properties settings;
  if (file.empty()) return settings;
  std::ifstream in{file};
  std::string line;
  for (int number = 1; std::getline(in, line); ++number) {
    const std::string_view text = input::trim(input::without_byte_order_mark(line));
    if (text.empty() || text.starts_with('#')) continue;
    const std::string origin = file.string() + ':' + std::to_string(number);
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) throw error{origin + ": expected name=value"};
    settings.push_back(
        {std::string{input::trim(text.substr(0, equals))}, std::string{input::trim(text.substr(equals + 1))}, origin});
  }
  if (!in.eof()) throw error{"can't read the Kafka properties in " + file.string()};
  return settings;
}

client::client(cluster cluster, const role& part) : cluster_{std::move(cluster)}, owner_{part.owner} {
  owned<rd_kafka_conf_t, rd_kafka_conf_destroy> conf{rd_kafka_conf_new()};
  set(conf.get(), {{"reconnect.backoff.max.ms", "1000"}, {"topic.metadata.propagation.max.ms", "5000"}});
  set(conf.get(), part.defaults);
  set(conf.get(), cluster_.settings);
  set(conf.get(), part.required);
  set(conf.get(), {{"bootstrap.servers", cluster_.brokers}});
  rd_kafka_conf_set_opaque(conf.get(), this);
  rd_kafka_conf_set_error_cb(conf.get(), on_error);
  rd_kafka_conf_set_log_cb(conf.get(), [](const rd_kafka_t* handle, int, const char*, const char* text) {
    static_cast<const client*>(rd_kafka_opaque(handle))->log(text);
  });
  if (part.set_callbacks) part.set_callbacks(conf.get());

  const auto is_scram = [](const property& setting) { return setting.value.starts_with("SCRAM-SHA-"); };
  if (rd_kafka_version() < 0x0206'0100 && std::ranges::any_of(cluster_.settings, is_scram)) {
    log(std::string{"a SCRAM login to Kafka 4 needs librdkafka 2.6.1 or later, and this is "} + rd_kafka_version_str());
  }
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

void client::note_refusal(std::string cause) {
  const std::scoped_lock lock{refusals_};
  refusal_ = std::move(cause);
  if (refused_since_) return;
  refused_since_ = clock::now();
  log(refusal_);
}

void client::forget_refusals() {
  const std::scoped_lock lock{refusals_};
  refused_since_.reset();
}

void client::check_refusals(std::string_view doing) {
  check(rd_kafka_fatal_error(get(), nullptr, 0), doing);
  const std::scoped_lock lock{refusals_};
  if (refused_since_ && clock::now() - *refused_since_ > std::chrono::seconds{10}) {
    fail(std::string{doing} + ": " + refusal_);
  }
}

}  // namespace kafka
