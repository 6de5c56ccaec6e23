#include "output.hpp"

#include <cerrno>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <system_error>

#ifdef SERIATE_HAS_KAFKA
#include "kafka/producer.hpp"
#endif

namespace traffic {
namespace {

class file_output final : public output {
 public:
  explicit file_output(const std::string& path) : path_{path}, out_{path == "-" ? std::cout : file_} {
    if (path != "-") file_.open(path, std::ios::binary);
    flush();
  }

  void write(std::string_view /*key*/, std::string_view line) override {
    pending_ += line;
    pending_ += '\n';
    if (pending_.size() >= std::size_t{1} << 16U) flush();
  }

  void flush() override {
    if (!(out_ << pending_ << std::flush))
      throw std::system_error{errno, std::generic_category(), "can't write " + path_};
    pending_.clear();
  }

 private:
  std::string path_;
  std::string pending_;
  std::ofstream file_;
  std::ostream& out_;
};

}  // namespace

std::unique_ptr<output> open_file(const std::string& path) { return std::make_unique<file_output>(path); }

#ifdef SERIATE_HAS_KAFKA

std::unique_ptr<output> open_topic(const std::string& brokers, const std::string& topic,
                                   const std::string& properties) {
  struct topic_output final : output {
    topic_output(const kafka::cluster& cluster, const std::string& name)
        : producer{cluster, name, std::chrono::minutes{1}} {}
    void write(std::string_view key, std::string_view line) override { producer.send(key, line); }
    void flush() override { producer.flush(); }
    kafka::producer producer;
  };
  const auto log = [](std::string_view text) { std::cerr << std::string{text} + '\n'; };
  return std::make_unique<topic_output>(kafka::cluster{brokers, kafka::read_properties(properties), log}, topic);
}

#else

std::unique_ptr<output> open_topic(const std::string&, const std::string&, const std::string&) {
  throw std::runtime_error{"this program was built without librdkafka, so it can't write to Kafka"};
}

#endif

}  // namespace traffic
