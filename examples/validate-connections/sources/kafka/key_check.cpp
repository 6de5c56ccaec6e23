#include "sources/kafka/key_check.hpp"

#include <algorithm>

#include <seriate/types/time.hpp>

#include "input/text.hpp"

namespace validator {
namespace {

constexpr unsigned sample_bits = 14;

// Each sound event takes back one point. So five strays close together stop the run, as does a steady share over 1%.
constexpr unsigned points_for_a_stray = 100;
constexpr unsigned most_points = 4 * points_for_a_stray;

// Any other partitioner would have to agree with one of the two this often in a row, at odds of 3 in 4 at best.
constexpr std::uint64_t enough_placements = 32;

[[noreturn]] void refuse_topic(const std::string& evidence) {
  throw std::runtime_error{"the topic is not keyed by client: " + evidence +
                           ". Each partition would judge halves of attempts. Have all producers use the client as the "
                           "key, in one spelling and with one partitioner; or, if each client does stay in one "
                           "partition, pass --key-check off"};
}

bool names_client(std::string_view key, const event& found) {
  if (key == found.client) return true;
  key = input::trim(key);
  if (key.size() > 2 && key.front() == '"' && key.back() == '"') key = key.substr(1, key.size() - 2);  // as JSON
  return found.mac != no_mac ? parse_mac(key) == found.mac : key == found.client;
}

}  // namespace

key_check::key_check(duration gap) : gap_{gap}, sample_(std::size_t{1} << sample_bits), tags_(sample_.size()) {}

std::string_view key_check::objection(const event& found, std::string_view key, kafka::partition_id partition,
                                      std::size_t partition_count) {
  if (partition_count == 1) return {};
  std::string_view cause = key.empty() ? "the message has no key" : "the message's key is not its client";
  if (names_client(key, found)) cause = compare_with_earlier(found, key, partition, partition_count);
  if (cause.empty()) {
    suspicion_ -= std::min(suspicion_, 1U);
  } else if (suspicion_ += points_for_a_stray; suspicion_ > most_points) {
    refuse_topic("for client " + input::quote(found.client) + " and others, " + std::string{cause});
  }
  return cause;
}

std::string_view key_check::compare_with_earlier(const event& found, std::string_view key,
                                                 kafka::partition_id partition, std::size_t partition_count) {
  const std::hash<std::string_view> hash;
  const std::uint64_t client = found.mac != no_mac ? static_cast<std::uint64_t>(found.mac) : hash(found.client);
  const std::uint64_t mixed = client * 0x9e37'79b9'7f4a'7c15;
  const std::size_t slot = mixed >> (64 - sample_bits);
  const auto tag = static_cast<std::uint8_t>(mixed >> (56 - sample_bits) | 1U);
  sighting& earlier = sample_[slot];
  const bool known = tags_[slot] == tag && earlier.client == client;
  // A client is replaced only now and then, so that it is still there when a partition that lags behind gets to it.
  if (!known && tags_[slot] != 0 && ++collisions_ % 64 != 0) return {};
  tags_[slot] = tag;

  const sighting latest{client, found.time, static_cast<std::uint32_t>(hash(key)), partition};
  if (!known) {
    check_placement(key, partition, partition_count);
  } else if (const auto [first, last] = std::minmax(earlier.time, latest.time);
             last <= seriate::saturating_add(first, gap_)) {
    if (earlier.partition != partition) return "the client has messages in another partition too";
    if (earlier.key != latest.key) return "the client's key is spelled in two ways";
  }
  earlier = latest;
  return {};
}

// This needs no second partition to compare with, which a worker may not have.
void key_check::check_placement(std::string_view key, kafka::partition_id partition, std::size_t partition_count) {
  const auto chosen_by = [&](auto partitioner) {
    const auto count = static_cast<std::int32_t>(partition_count);
    return partitioner(nullptr, key.data(), key.size(), count, nullptr, nullptr) == partition;
  };
  const bool java = chosen_by(rd_kafka_msg_partitioner_murmur2);
  const bool librdkafka = chosen_by(rd_kafka_msg_partitioner_consistent);
  if (java && librdkafka) return;
  if (java || librdkafka) {
    ++(java ? placed_.only_java : placed_.only_librdkafka);
  } else {
    ++placed_.neither;
  }
  const auto [fewer, more] = std::minmax(placed_.only_java, placed_.only_librdkafka);
  if (placed_.neither == 0 && fewer >= enough_placements && fewer * points_for_a_stray >= more) {
    refuse_topic("some producers place keys as Java does (murmur2_random), and others as librdkafka does by default");
  }
}

}  // namespace validator
