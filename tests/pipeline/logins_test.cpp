// TLS, passwords and rights, on real brokers.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>

#include "rig/deployment.hpp"
#include "rig/scenario.hpp"

namespace rig {
namespace {

using testing::HasSubstr;
using testing::Not;

struct logins : in_scratch_folder {
  void SetUp() override {
    if (!broker::is_real()) GTEST_SKIP() << needs_real_brokers;
    address = std::getenv("SERIATE_TEST_KAFKA_TLS");
    trust = "ssl.ca.location=" + std::string{std::getenv("SERIATE_TEST_BROKERS")} + "/certificate.pem\n";
    write_file("events", traffic.text());
  }

  /// The properties of docs/programs/operations.md.
  static std::string login(const std::string& mechanism, const std::string& password = "s3cret-for-tests") {
    return "security.protocol=sasl_ssl\nsasl.mechanism=" + mechanism +
           "\nsasl.username=validator\nsasl.password=" + password + '\n';
  }

  [[nodiscard]] process start(librdkafka version, const std::string& properties, const lines& flags) {
    const std::string file = "properties-" + std::to_string(++started);
    write_file(file, properties);
    return validator_with(version, lines{"--kafka", address, "--kafka-config", file} + flags);
  }

  static void expect_refusal(process& program, const std::string& cause) {
    EXPECT_EQ(status_of(program), 2);
    EXPECT_THAT(split_lines(program.err()).back(), HasSubstr(cause)) << program.err();
    EXPECT_THAT(program.err(), AllOf(Not(HasSubstr("s3cret")), Not(HasSubstr("remove"))));
  }

  const scenario traffic{{.events = 500}};
  std::string address;
  std::string trust;
  int started = 0;
};

TEST_F(logins, scram_over_tls_reads_and_writes) {
  deployment site{{.partitions = 2, .properties = login("SCRAM-SHA-512") + trust}};
  const std::string output = site.cluster.create_topic(1);
  site.address = address;
  site.send(traffic.events);
  const process& worker = site.add_worker({"--output-topic", output}, librdkafka::newer);
  site.finish(traffic.truths.size());
  EXPECT_EQ(difference(site.verdicts(), traffic.finite_run()), "");
  EXPECT_EQ(difference(distinct_values(site.cluster.read(output, 1)), site.verdicts()), "");
  EXPECT_THAT(worker.err(), Not(HasSubstr("2.6.1")));
}

TEST_F(logins, that_fail_end_readers_and_writers_and_say_why) {
  const std::string topic = broker{}.create_topic(1);
  const lines reading{"--topic", topic, "--group", topic};
  const lines writing{"events", "--output-topic", topic};
  const std::string wrong = login("SCRAM-SHA-512", "s3cret-but-wrong") + trust;
  process reader = start(librdkafka::newer, wrong, reading);
  process writer = start(librdkafka::newer, wrong, writing);
  process plain_writer = start(librdkafka::built_with, login("PLAIN", "s3cret-but-wrong") + trust, writing);
  process distrustful = start(librdkafka::newer, login("SCRAM-SHA-512"), writing);
  process too_old = start(librdkafka::built_with, login("SCRAM-SHA-512") + trust, reading);

  for (process* refused : {&reader, &writer, &plain_writer}) expect_refusal(*refused, "Authentication failed");
  expect_refusal(distrustful, "certificate");
  if (rd_kafka_version() < 0x0206'0100) {
    expect_refusal(too_old, "Authentication failed");
    EXPECT_THAT(too_old.err().substr(0, too_old.err().find("Authentication")), HasSubstr("librdkafka 2.6.1 or later"));
  }
}

TEST_F(logins, without_rights_are_told_so_and_keep_their_checkpoints) {
  deployment site{{.properties = login("PLAIN") + trust}};
  site.address = address;
  site.send(traffic.events);
  process& running = site.add_worker();
  site.wait_until_all_is_saved();
  site.cluster.take_rights_away(site.topic);
  expect_refusal(running, "uthorization failed");

  for (const librdkafka version : {librdkafka::built_with, librdkafka::newer}) {
    expect_refusal(site.add_worker({}, version), "uthorization failed");
    process newcomer = start(version, login("PLAIN") + trust, {"--topic", site.topic, "--group", broker::new_name()});
    expect_refusal(newcomer, "uthorization failed");
    EXPECT_THAT(newcomer.err(), HasSubstr("can't see that the topic is not compacted"));
    process writer = start(version, login("PLAIN") + trust, {"events", "--output-topic", site.topic});
    expect_refusal(writer, "uthorization failed");
  }
}

}  // namespace
}  // namespace rig
