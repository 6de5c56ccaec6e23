#include "input/reader.hpp"

#include <gmock/gmock.h>

#include <random>
#include <sstream>
#include <string>

#include "input/message_parser.hpp"
#include "input/text.hpp"
#include "scratch_folder.hpp"
#include "transcript.hpp"

namespace input::testing {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

transcript read(std::string_view text, const selection& fields = key_time_note()) {
  const scratch_folder folder;
  reader in{folder.write("in", text), fields};
  return drain(in);
}

std::string refusal(std::string_view text) {
  try {
    read(text);
  } catch (const error& failure) {
    return failure.what();
  }
  return "not refused";
}

/// `line` stands between two good ones, and is the only one lost.
void expect_bad(const std::string& before, const std::string& line, const std::string& after, const char* cause) {
  SCOPED_TRACE(line.substr(0, 80));
  const scratch_folder folder;
  reader in{folder.write("in", before + "\n" + line + "\n" + after), key_time_note()};
  ASSERT_EQ(in.next(), status::record);
  const std::uint64_t number = in.line_number() + 1;
  ASSERT_EQ(in.next(), status::bad_line);
  EXPECT_THAT(std::string{in.problem()}, HasSubstr(cause));
  EXPECT_EQ(in.line(), line);
  EXPECT_EQ(in.place(), folder.path("in") + ":" + std::to_string(number));
  EXPECT_EQ(drain(in), transcript{"b|2|y"});
}

TEST(reader, reads_csv_however_it_was_saved) {
  for (const char* text : {
           "key,time,note\na,1,x\nb,2,\n",
           "key,time,note\na,1,x\nb,2,",
           "\xEF\xBB\xBFkey,time,note\r\na,1,x\r\nb,2,\r\n",
           "key,time,note\ra,1,x\rb,2,\r",
           "key;time;note\na;1;x\nb;2;\n",
           "key\ttime\tnote\na\t1\tx\nb\t2\t\n",
           "key|time|note\na|1|x\nb|2|\n",
           "\"key\",\"time\",\"note\"\n\"a\",\"1\",\"x\"\n\"b\",\"2\",\"\"\n",
           " Key , TIME, \"Note \"\n a , 1, \" x\" \nb,2, \n",
           "\n\nkey,time,note\n\na,1,x\n  \n,,\nb,2,\n\"\",\"\",\"\"\n\n",
           "sep=;\nKey events, by \"time\n;;\nkey;time;note\na;1;x\nb;2;\n",
           "note,more,time,key\nx,\"1,2\",1,a\n,5\" disk,2,b\n",
           "key,time,note,\na,1,x,\nb,2,\n",
           "key,time,note\u00A0\n\u00A0a,1,x \u00A0\nb,2,\u00A0\n",
           "Who,When,What\na,1,x\nkey,time,note\nb,2,\n",
           "key,time,note\na,1,x,,\nb,2,\n",
           "key,time,note\na,1,x\n\xEF\xBB\xBFKey,Time,Note\nb,2,\n",
           "key,Time,time,note\na,noon,1,x\nb,noon,2,\n",
           "more,key,time,note\n\"one\n\ntwo, \"\"three\"\"\",a,1,x\ncaf\xE9,b,2,\n",
           "key,time,note,more\na,1,x,\"one\r\ntwo\"\nb,2,,\n",
       }) {
    EXPECT_EQ(read(text), (transcript{"a|1|x", "b|2|"})) << text;
  }
}

TEST(reader, reads_json_however_it_was_written) {
  for (const std::string line : {
           R"({"key":"a","time":1.50,"note":true})",
           R"( { "note" : true , "time" : 1.50 , "key" : "a" } )",
           R"({"Key":" a "," TIME":"1.50","note":"true"})",
           R"({"k\u0065y":"\u0061","time":1.50,"note":true,"x":"\"é\\"})",
           R"({"x":{"key":"no","y":[1,{"time":2},[],{}]},"key":"a","time":1.50,"note":true,"z":-1e999})",
           R"({"KEY":"no","key":"a","time":1.50,"Time":null,"note":true})",
       }) {
    std::string text = "\xEF\xBB\xBF";
    text.append(line).append("\r\n \n").append(line).append("\n").append(line);
    EXPECT_EQ(read(text), transcript(3, "a|1.50|true")) << line;
  }
}

TEST(reader, picks_nested_and_repeated_fields) {
  const selection fields{{{"a.b"}, {"t"}, {"T"}}};
  EXPECT_EQ(read(R"({"a":{"b":1},"t":2})"
                 "\n"
                 R"({"a.b":3,"t":4})",
                 fields),
            (transcript{"1|2|2", "3|4|4"}));
  EXPECT_EQ(read("t,a.b\n2,1\n", fields), transcript{"1|2|2"});
}

TEST(reader, unquotes_csv_cells) {
  EXPECT_EQ(read("key,time,note\n\"a \"\"b\"\"\",\"1,5\",\"\"\"c\nd\"\nx\n"),
            (transcript{"a \"b\"|1,5|\"c\nd", "4: only 1 of the header's 3 columns"}));
}

TEST(reader, a_bad_row_costs_no_other) {
  const auto bad = [](const std::string& line, const char* cause) {
    expect_bad("key,time,note\na,1,x", line, "b,2,y\n", cause);
    expect_bad("key,time,note\na,1,x", line, R"("b","2","y")", cause);
  };
  bad("c,3", "only 2 of the header's 3 columns");
  bad("c,3,4,z", "more than the 3 columns");
  bad(",3,z", "no value for \"key\" (--key-field)");
  bad("c,\"3,z", "opens column 2 is never closed");
  bad("c,3,\"z", "opens column 3 is never closed");
  bad("\"", "never closed");
  bad("\"c\"d,3,z", "closes before the column ends");
  bad("caf\xE9,3,z", R"("caf\xe9" is not UTF-8)");
}

TEST(reader, two_stray_quotes_swallow_nothing) {
  const std::string cause = "2: the quote that opens column 3 is never closed";
  EXPECT_EQ(read("key,time,note\na,1,\"x\nb,2,y\nc,3,z\"\n"), (transcript{cause, "b|2|y", "c|3|z\""}));
  EXPECT_EQ(read("key,time,note\na,1,\"x\nc,3,z\"\n"), (transcript{cause, "c|3|z\""}));
}

TEST(reader, a_bad_object_costs_no_other) {
  const auto bad = [](const std::string& line, const char* cause) {
    expect_bad(R"({"key":"a","time":1,"note":"x"})", line, R"({"key":"b","time":2,"note":"y"})", cause);
  };
  bad(R"({"key":"a","time":1,"note":"x)", "never closed");
  bad(R"({"key":"a","time":1,"note":"x")", "not valid JSON");
  bad(R"({"key":"a","time":1,"note":"x"}{"key":"c","time":3})", "not valid JSON");
  bad(R"({"key":"a","time":01,"note":"x"})", "not valid JSON");
  bad(R"({"key":"a","time":1.,"note":"x"})", "not valid JSON");
  bad("{\"key\":\"a\",\"time\":1\u00A0}", "not valid JSON");
  bad(R"({"key":"a","time":1,"other":[tru]})", "not valid JSON");
  bad(R"({"key":"a","time":1,"other":{"a" 1}})", "not valid JSON");
  bad(R"({"key":"a","time":1,"note":"\q"})", "parsing a string");
  bad("{\"key\":\"\xE9\",\"time\":1,\"note\":\"x\"}", "not valid UTF-8");
  bad("{\"key\":\"a\tb\",\"time\":1,\"note\":\"x\"}", "unescaped");
  bad(R"({"key":"a","time":null,"note":"x"})", "no value for \"time\"");
  bad(R"({"key":["a"],"time":1})", "holds an object or an array");
  bad(R"({"key":"a","time":1,"time":2})", "more than one member");
  bad("[1]", "not a JSON object");
}

TEST(reader, a_damaged_first_line_does_not_hide_json) {
  EXPECT_EQ(read("a\",\"time\":1}\n{\"key\":\"b\",\"time\":2}\n"), (transcript{"1: not a JSON object", "b|2|"}));
}

TEST(reader, an_empty_file_just_ends) {
  for (const char* text : {"", "\n \n", "\xEF\xBB\xBF", "key,time"}) EXPECT_EQ(read(text), transcript{});
}

TEST(reader, says_why_a_file_is_unusable) {
  EXPECT_THAT(refusal("Title\nclient,time\na,1\n"),
              HasSubstr(R"(in:2: the CSV header has no column "key" (--key-field); its columns are "client", "time")"));
  EXPECT_THAT(refusal("key,time,time\n"), HasSubstr("more than one column is called \"time\""));
  EXPECT_THAT(refusal("\xFF\xFEk\0e\0y\0"s), HasSubstr("UTF-16"));
  EXPECT_THAT(refusal("k\0e\0y\0"s), HasSubstr("not UTF-8"));
  EXPECT_THAT(refusal("\x1F\x8B\x08"), HasSubstr("compressed"));
  EXPECT_THAT(refusal("PK\x03\x04"), HasSubstr("workbook"));
  EXPECT_THAT(refusal("[\n{\"key\":\"a\",\"time\":1}\n]"), HasSubstr("one JSON array"));
  EXPECT_THAT(refusal(R"([{"key":"a","time":1}])"), HasSubstr("one JSON array"));
  EXPECT_THROW(reader("/no/such/file", {}), error);
  EXPECT_THROW(reader("/", {}).next(), error);
}

TEST(reader, limits_nesting) {
  const auto nested = [](std::size_t levels) {
    return R"({"key":"a","time":1,"x":)" + std::string(levels - 1, '[') + std::string(levels - 1, ']') + "}";
  };
  EXPECT_EQ(read(nested(max_nesting)), transcript{"a|1|"});
  EXPECT_EQ(read(nested(max_nesting + 1)), transcript{"1: nested more than 64 levels deep"});
  EXPECT_EQ(read(nested(500'000)), transcript{"1: nested more than 64 levels deep"});
}

TEST(reader, limits_the_length_of_a_line) {
  const std::string longest = "a,1,," + std::string(max_line_bytes - 5, 'x');
  EXPECT_EQ(read("key,time,note,more\n" + longest + "\r\n" + longest + "x\nb,2,,"),
            (transcript{"a|1|", "3: longer than the limit of 1 MiB", "b|2|"}));
}

TEST(reader, hands_an_overlong_line_over_whole) {
  const scratch_folder folder;
  const std::string line = std::string(3 * max_line_bytes, 'x') + "\n";
  reader in{folder.write("in", line + "key,time\nb,2\n"), key_time_note()};
  std::string kept;
  in.on_overlong([&](std::string_view piece) { kept += piece; });
  ASSERT_EQ(in.next(), status::bad_line);
  EXPECT_THAT(std::string{in.problem()}, HasSubstr("longer than the limit"));
  EXPECT_TRUE(kept == line);
  EXPECT_EQ(drain(in), transcript{"b|2|"});
  EXPECT_EQ(in.line_number(), 3);
}

TEST(reader, gives_back_random_records) {
  // Each piece as plain text, in a JSON string and in a quoted cell.
  constexpr std::array<std::array<const char*, 3>, 6> pieces{{{"a", "a", "a"},
                                                              {"0123456789", "0123456789", "0123456789"},
                                                              {"é", "é", "é"},
                                                              {"\"", "\\\"", "\"\""},
                                                              {"\\", "\\\\", "\\"},
                                                              {"},{", "},{", "},{"}}};
  std::mt19937 random{1};
  transcript expected;
  std::string json;
  std::string csv = "key,time,note\n";
  for (int line = 0; line < 20'000; ++line) {
    std::array<std::string, 3> key;
    for (auto left = random() % 5 + 1; left > 0; --left) {
      const auto& piece = pieces.at(random() % pieces.size());
      for (std::size_t i = 0; i < 3; ++i) key.at(i) += piece.at(i);
    }
    const std::string time = std::to_string(random());
    const bool noted = random() % 2 == 0;
    expected.push_back(key[0] + "|" + time + (noted ? "|n" : "|"));
    json.append("{\"x").append(std::to_string(random() % 20)).append(R"(":0,"key":")").append(key[1]);
    json.append(R"(","time":)").append(time).append(noted ? R"(,"note":"n"})" : "}").append("\n");
    csv.append("\"").append(key[2]).append("\",").append(time).append(noted ? ",n\n" : ",\n");
  }
  EXPECT_EQ(read(json), expected);
  EXPECT_EQ(read(csv), expected);
}

// The reader gives simdjson many lines at once, and a `message_parser` one.
TEST(reader, takes_each_json_line_as_it_would_alone) {
  const std::string good = R"({"key":"a", "x" : [1,{"y":"\"}"}],"time":1,"note":"n"})";
  const std::vector<std::string> pieces{"\n", "\n", "\r\n", "{", "}", "[",    "]", "\"",
                                        "\\", ",",  ":",    " ", "1", "\xE9", good};
  std::mt19937 random{1};
  for (const unsigned one_in : {2U, 20U, 700U}) {
    std::string text = good + '\n';
    for (int count = 0; count < 15'000; ++count) {
      std::string line = good + (count % 1000 < 100 ? "\r\n" : "\n");
      if (random() % one_in == 0)
        line.replace(random() % line.size(), random() % 2, pieces.at(random() % pieces.size()));
      text += line;
    }
    message_parser alone{key_time_note()};
    transcript expected;
    std::istringstream lines{text};
    for (std::string line; std::getline(lines, line);) {
      if (!trim(line).empty())
        expected.push_back(trim(line).starts_with('{') && alone.parse(line) ? joined(alone.values()) : "bad");
    }
    transcript found = read(text);
    for (std::string& each : found) each = each.find(": ") < 6 && is_digit(each.front()) ? "bad" : each;
    EXPECT_TRUE(found == expected) << one_in;
  }
}

TEST(message_parser, reads_objects_and_rows) {
  message_parser parser{key_time_note()};
  const auto parse = [&](std::string_view message) {
    return parser.parse(message) ? joined(parser.values()) : std::string{parser.problem()};
  };
  EXPECT_EQ(parse("{\n  \"time\": 1,\n  \"key\": \"a\"\n}\n"), "a|1|");
  EXPECT_EQ(parse("a,1,x\n"), "a|1|x");
  EXPECT_EQ(parse("a;1"), "a|1|");
  EXPECT_EQ(parse("a"), "no value for \"time\"");
  EXPECT_EQ(parse({}), "the message is empty");
  EXPECT_EQ(parse(std::string(max_line_bytes + 1, 'x')), "longer than the limit of 1 MiB");
}

}  // namespace
}  // namespace input::testing
