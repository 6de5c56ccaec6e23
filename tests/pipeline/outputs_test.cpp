// The generator, ClickHouse and the report, with files as input.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include <fmt/format.h>

#include "rig/scenario.hpp"

namespace rig {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view hostile_name = R"(<script>alert(1)</script>'); DROP TABLE x; -- \" \\ & é)";

/// In the first minute, a success and a failure; in the second, a failure and an attempt that is out of order.
const std::string four_attempts = R"({"client":"a","time":"2025-03-04T10:00:00Z","step":"auth","ap":"hall"}
{"client":"a","time":"2025-03-04T10:00:00Z","step":"assoc","ap":"hall"}
{"client":"a","time":"2025-03-04T10:00:01Z","step":"dhcp"}
{"client":"a","time":"2025-03-04T10:00:02Z","step":"dns"}
{"client":"b","time":"2025-03-04T10:00:10Z","step":"auth","result":"fail","ap":"hall"}
{"client":"c","time":"2025-03-04T10:01:00Z","step":"auth"}
{"client":"c","time":"2025-03-04T10:01:00Z","step":"assoc"}
{"client":"c","time":"2025-03-04T10:01:02Z","step":"dhcp"}
{"client":"c","time":"2025-03-04T10:01:01Z","step":"dns"}
{"client":")" + std::string{hostile_name} +
                                  R"(","time":"2025-03-04T10:01:10Z","step":"assoc","result":"fail","ap":")" +
                                  std::string{hostile_name} + "\"}\n";

struct outputs : in_scratch_folder {
  [[nodiscard]] static process validate(const std::string& events, const lines& flags = {}) {
    write_file("events", events);
    return process{lines{"events"} + flags};
  }
};

TEST_F(outputs, the_generator_repeats_itself_and_its_truths_hold_in_every_spelling) {
  for (const lines& spelling : {lines{}, lines{"--csv", "--text-names", "--unix-times"}}) {
    const lines rules{"--gap", "20s", "--max-attempt", "1min"};
    const lines command = lines{"--events", "8000", "--rate", "2", "--busy-clients", "20"} + rules + spelling;
    process first{command + lines{"--truth", "truth"}, "generate-connections"};
    process again{command, "generate-connections"};
    process other{command + lines{"--seed", "2"}, "generate-connections"};
    ASSERT_EQ(status_of(first) + status_of(again) + status_of(other), 0) << first.err();
    EXPECT_TRUE(first.out() == again.out());
    EXPECT_FALSE(first.out() == other.out());

    process run = validate(first.out(), rules);
    ASSERT_EQ(status_of(run), 0) << run.err();
    EXPECT_EQ(difference(as_truths(split_lines(run.out())), sorted(split_lines(read_file("truth")))), "");
  }
}

TEST_F(outputs, the_dashboard_counts_each_verdict_once_and_names_stay_text) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const database clickhouse;
  for (int run = 0; run < 2; ++run)
    ASSERT_EQ(validate(four_attempts, {"--clickhouse", clickhouse.url()}).wait().status, 0);

  process printing = validate(four_attempts);
  ASSERT_EQ(status_of(printing), 0);
  EXPECT_EQ(verdicts_in(clickhouse), sorted(split_lines(printing.out())));
  EXPECT_THAT(clickhouse.run_file("success-rate.sql"),
              ElementsAre("2025-03-04 10:00:00\t2\t1\t1\t0\t50", "2025-03-04 10:01:00\t2\t0\t2\t0\t0"));
  EXPECT_THAT(clickhouse.run_file("failures-by-step.sql"),
              ElementsAre("assoc\t1\t0\t0", "auth\t1\t0\t0", "dns\t0\t1\t0"));
  EXPECT_THAT(clickhouse.run_file("failures-by-access-point.sql"),
              ElementsAre(AllOf(HasSubstr("DROP TABLE"), testing::EndsWith("\t1\t1\t100\t20\tassoc\t")),
                          "hall\t2\t1\t50\t9.18\tauth\t2025-03-04T10:00:00.000Z"));
  EXPECT_THAT(clickhouse.run_file("failures-by-client.sql"),
              ElementsAre("b\thall\tauth\t1\t2025-03-04 10:00:10", "c\t\\N\tdns\t1\t2025-03-04 10:01:00",
                          HasSubstr("DROP TABLE")));

  // These years are beyond DateTime's, and must not make an insert fail for ever.
  const std::string wrong_clocks = "client,time,step\nd,1901-01-01T00:00:00Z,auth\ne,2200-01-01T00:00:00Z,auth\n";
  ASSERT_EQ(validate(wrong_clocks, {"--clickhouse", clickhouse.url()}).wait().status, 0);
  EXPECT_EQ(verdicts_in(clickhouse).size(), 6U);
}

TEST_F(outputs, the_dashboard_puts_first_an_access_point_where_nobody_gets_an_address) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const database clickhouse;
  std::string events = "client,time,step,result,ap\nonce,1741082400,auth,fail,unlucky\n";
  for (int client = 0; client < 60; ++client) {
    const auto add = [&](const char* rest) { events += fmt::format("{},1741082400,{}\n", client, rest); };
    add(client < 10 ? "assoc,ok,dead" : "assoc,ok,healthy");
    add(client < 58 ? "auth,ok," : "auth,fail,");
    if (client >= 10) add("dhcp,ok,");
  }
  ASSERT_EQ(validate(events, {"--steps=assoc+auth,dhcp", "--clickhouse", clickhouse.url()}).wait().status, 0);
  EXPECT_THAT(clickhouse.run_file("failures-by-access-point.sql"),
              ElementsAre("dead\t10\t10\t100\t71.43\tdhcp\t", testing::StartsWith("unlucky\t1\t1\t100\t"),
                          testing::StartsWith("healthy\t50\t2\t4\t")));
}

TEST_F(outputs, a_table_with_other_columns_gets_no_rows) {
  if (!database::is_installed()) GTEST_SKIP() << "clickhouse-server is not installed";
  const database clickhouse;
  clickhouse.query("CREATE TABLE visits (id String, page String) ENGINE = MergeTree ORDER BY id");
  for (const auto& [table, cause] : {std::pair{"visits", "client"}, std::pair{"absent", "schema.sql"}}) {
    process run = validate(four_attempts, {"--clickhouse", clickhouse.url(), "--clickhouse-table", table});
    EXPECT_EQ(status_of(run), 2);
    EXPECT_THAT(run.err(), HasSubstr(cause));
  }
  EXPECT_THAT(clickhouse.query("SELECT count() FROM visits"), ElementsAre("0"));
}

TEST_F(outputs, a_server_that_would_skip_rows_or_answer_early_is_told_not_to) {
  if (!database::is_chdb()) GTEST_SKIP() << "this needs the ClickHouse of tests/pipeline/real/run";
  const database clickhouse;
  clickhouse.query("SET async_insert = 1, wait_for_async_insert = 0, input_format_allow_errors_num = 100");
  clickhouse.query("CREATE TABLE numbered AS connection_verdicts");
  clickhouse.query("ALTER TABLE numbered MODIFY COLUMN client UInt64");
  EXPECT_EQ(validate(four_attempts, {"--clickhouse", clickhouse.url(), "--clickhouse-table", "numbered"}).wait().status,
            2);

  clickhouse.query(
      "ALTER TABLE connection_verdicts ADD COLUMN waited UInt8 MATERIALIZED getSetting('wait_for_async_insert') AND "
      "getSetting('distributed_foreground_insert')");
  ASSERT_EQ(validate(four_attempts, {"--clickhouse", clickhouse.url()}).wait().status, 0);
  EXPECT_THAT(clickhouse.query("SELECT sum(waited) FROM connection_verdicts"), ElementsAre("4"));
}

TEST_F(outputs, clickhouse_takes_a_password_which_is_never_printed_and_lasting_errors_end_the_run) {
  if (!database::is_installed() || database::is_chdb()) GTEST_SKIP() << "this needs clickhouse-server and its users";
  const database clickhouse;
  const auto expect = [&](const lines& flags, int status, const std::string& words) {
    process run = validate(four_attempts, flags);
    EXPECT_EQ(status_of(run), status) << run.err();
    EXPECT_THAT(run.err(), AllOf(HasSubstr(words), Not(HasSubstr("s3cret"))));
  };
  const std::string login = std::string{"writer:"} + database::password + '@' + clickhouse.address();
  expect({"--clickhouse", "http://writer:s3cret-but-wrong@" + clickhouse.address()}, 2, "password");
  expect({"--clickhouse", clickhouse.url() + "/?user=writer&password=s3cret-but-wrong"}, 2, "password");
  expect({"--clickhouse", "tcp://" + login}, 2, "takes a URL");
  expect({"--clickhouse", "http://" + login, "--clickhouse-table", "absent"}, 2, "schema.sql");
  expect({"--clickhouse", "http://" + login, "--clickhouse-table", "connection_verdicts` SELECT 1 --"}, 2,
         "schema.sql");
  EXPECT_EQ(verdicts_in(clickhouse).size(), 0U);

  expect({"--clickhouse", "http://" + login, "--clickhouse-table", "default.connection_verdicts"}, 0, "");
  EXPECT_EQ(verdicts_in(clickhouse).size(), 4U);
  setenv("CLICKHOUSE_USER", "writer", 1);
  expect({"--clickhouse", clickhouse.url()}, 2, "assword");
  setenv("CLICKHOUSE_PASSWORD", database::password, 1);
  expect({"--clickhouse", clickhouse.url()}, 0, "");
  unsetenv("CLICKHOUSE_USER");
  unsetenv("CLICKHOUSE_PASSWORD");
}

TEST_F(outputs, the_report_has_every_part_and_names_stay_text) {
  ASSERT_EQ(validate(four_attempts, {"--shadow", "--report", "page"}).wait().status, 0);
  const std::string page = read_file("page");
  for (const char* part : {"4 attempts in 10 events", "Funnel", "Failures by step", "did not connect at 2 of 2",
                           "Time to connect", ">2 s<", "how far they were behind", "False successes", ";alert(1)&"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const char* markup : {"<script", "src=", "href=", "@import"}) EXPECT_THAT(page, Not(HasSubstr(markup)));
}

TEST_F(outputs, the_report_bears_having_no_attempts) {
  ASSERT_EQ(validate("client,time,step\na,1741082400,dhcp\n", {"--report", "page"}).wait().status, 0);
  EXPECT_THAT(read_file("page"), HasSubstr("No attempt to connect has been judged"));
}

TEST_F(outputs, a_report_that_cannot_be_written_or_would_replace_the_input_is_refused_at_once) {
  for (const char* path : {"no/such/folder", "./events", "."}) {
    process run = validate(four_attempts, {"--report", path});
    EXPECT_EQ(status_of(run), 2);
    EXPECT_EQ(run.out(), "");
    EXPECT_THAT(run.err(), testing::AnyOf(HasSubstr("report"), HasSubstr("would be overwritten")));
    EXPECT_EQ(read_file("events"), four_attempts);
  }
}

}  // namespace
}  // namespace rig
