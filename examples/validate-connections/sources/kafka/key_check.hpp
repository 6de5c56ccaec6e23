#pragma once

#include "kafka/consumer.hpp"
#include "parsing/event_parser.hpp"

namespace validator {

/// Watches for signs that one client's events are spread over partitions, each of which would judge half an attempt.
class key_check {
 public:
  /// Events further apart than `gap` share no attempt, so they may be in different partitions.
  explicit key_check(duration gap);

  /// Why the event does not belong in this partition, or nothing if it does. A stray costs only itself; but if strays
  /// keep coming, it throws `std::runtime_error`.
  [[nodiscard]] std::string_view objection(const event& found, std::string_view key, kafka::partition_id partition,
                                           std::size_t partition_count);

 private:
  struct sighting {
    std::uint64_t client = 0;
    instant time{};
    std::uint32_t key = 0;
    kafka::partition_id partition = 0;
  };

  std::string_view compare_with_earlier(const event& found, std::string_view key, kafka::partition_id partition,
                                        std::size_t partition_count);
  void check_placement(std::string_view key, kafka::partition_id partition, std::size_t partition_count);

  duration gap_;
  std::vector<sighting> sample_;
  std::vector<std::uint8_t> tags_;  // a byte of each sampled client's hash, or 0: most events look no further
  struct {
    std::uint64_t only_java, only_librdkafka, neither;
  } placed_{};  // which of the two usual partitioners can have placed the keys that were sampled
  std::uint64_t collisions_ = 0;
  unsigned suspicion_ = 0;
};

}  // namespace validator
