// Pipes, growing files, and going on from a saved position.

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>

#include "input/reader.hpp"
#include "scratch_folder.hpp"
#include "transcript.hpp"

namespace input::testing {
namespace {

class stream : public ::testing::Test {
 protected:
  void append(std::string_view text, const std::string& name = "log") { folder.write(name, text, std::ios::app); }
  void rename(const std::string& from, const std::string& to) {
    std::filesystem::rename(folder.path(from), folder.path(to));
  }
  void copy_and_truncate() {
    std::filesystem::copy_file(log, folder.path("log.1"));
    std::filesystem::resize_file(log, 0);
  }

  reader follow(std::optional<position> from = {}) {
    return {log, key_time_note(), {.follow = true, .resumable = true, .resume_at = std::move(from)}};
  }
  position end_of_log() {
    reader in = follow();
    drain(in);
    return in.position();
  }

  scratch_folder folder;
  std::string log = folder.write("log", "");
};

TEST_F(stream, a_pipe_gives_whole_lines_and_never_blocks) {
  ASSERT_EQ(::mkfifo(folder.path("pipe").c_str(), 0600), 0);
  reader in{folder.path("pipe"), key_time_note()};
  EXPECT_EQ(in.next(), status::waiting);
  std::ofstream out{folder.path("pipe")};
  out << "key,time\na,1\nb," << std::flush;
  EXPECT_EQ(drain(in), transcript{"a|1|"});
  EXPECT_EQ(in.next(), status::waiting);
  EXPECT_FALSE(in.size());
  out << "2";
  out.close();
  EXPECT_EQ(drain(in), transcript{"b|2|"});
  EXPECT_EQ(in.next(), status::end);
}

TEST_F(stream, a_file_may_grow_a_byte_at_a_time) {
  reader in = follow();
  transcript all;
  for (const char c : std::string_view{"\xEF\xBB\xBFTitle\r\nkey,time,note\r\na,1,\"x\ny\"\r\nb,2,\"z\nc,3,\nd,4"}) {
    append({&c, 1});
    for (const std::string& line : drain(in)) all.push_back(line);
  }
  EXPECT_EQ(all, (transcript{"a|1|x\ny", "5: the quote that opens column 3 is never closed", "c|3|"}));
}

TEST_F(stream, a_wrong_header_is_not_waited_on) {
  append("client,time,step\na,1,x\n");
  EXPECT_THROW(follow().next(), error);
}

TEST_F(stream, follows_renaming) {
  append("key,time\na,1\n");
  reader in = follow();
  EXPECT_EQ(drain(in), transcript{"a|1|"});
  rename("log", "log.1");
  EXPECT_EQ(in.next(), status::waiting);
  append("");
  EXPECT_EQ(in.next(), status::waiting);
  append("b,2", "log.1");
  append("time;key\n3;c\n");
  EXPECT_EQ(drain(in), (transcript{"b|2|", "c|3|"}));
  EXPECT_EQ(in.line_number(), 2);
}

TEST_F(stream, catches_up_on_several_rotations) {
  append("key,time\nold,0\n", "log.3");
  append("key,time\na,1\n");
  reader in = follow();
  rename("log", "log.2");
  append("b,2\n", "log.1");
  append("not,a log\n", "log.rejects");
  append("c,3\n");
  EXPECT_EQ(drain(in), (transcript{"a|1|", "b|2|", "c|3|"}));
}

TEST_F(stream, notices_truncation_even_if_the_file_has_grown_again) {
  append("key,time\na,1\n");
  reader in = follow();
  EXPECT_EQ(drain(in), transcript{"a|1|"});
  folder.write("log", "key,time\nb,2\nc,3\n");
  EXPECT_EQ(drain(in), (transcript{"b|2|", "c|3|"}));
  folder.write("log", "d,4\n");
  EXPECT_EQ(drain(in), transcript{"d|4|"});
}

TEST_F(stream, finds_unread_lines_in_the_copy) {
  append("key,time\na,1\nb,");
  reader in = follow();
  EXPECT_EQ(drain(in), transcript{"a|1|"});
  append("2\n");
  copy_and_truncate();
  EXPECT_EQ(drain(in), transcript{"b|2|"});
  append("c,3\n");
  EXPECT_EQ(drain(in), transcript{"c|3|"});
}

TEST_F(stream, resumes_after_any_line) {
  for (const char* text : {"Title\n\nnote;time;key\nx;1;a\n\nbad\n\"y\nz\";2;b\n;3;c", "key,time\ra,1\rbad\rb,2\r",
                           "bad\n{\"key\":\"a\",\"time\":1}\nworse\nworst"}) {
    folder.write("log", text);
    reader whole{log, key_time_note(), {.resumable = true}};
    position saved = reader{log, key_time_note(), {.resumable = true}}.position();
    transcript in_steps;
    while (true) {
      reader in{log, key_time_note(), {.resume_at = saved}};
      const status found = in.next();
      saved = in.position();
      if (found == status::end) break;
      in_steps.push_back(entry(in, found));
    }
    EXPECT_EQ(in_steps, drain(whole));
    EXPECT_EQ(saved, whole.position());
  }
}

TEST_F(stream, refuses_to_resume_in_a_changed_file) {
  std::string text = "key,time\n";
  for (int i = 0; i < 100'000; ++i) text += "a,1\n";
  append(text);
  const position saved = end_of_log();
  append("b,2\n");
  reader grown{log, key_time_note(), {.resume_at = saved}};
  EXPECT_EQ(drain(grown), transcript{"b|2|"});

  folder.write("log", text.substr(0, 1000));
  EXPECT_THROW(reader(log, key_time_note(), {.resume_at = saved}), error);
  text[text.size() / 2] = '7';
  folder.write("log", text);
  EXPECT_THROW(reader(log, key_time_note(), {.resume_at = saved}), error);
  EXPECT_THROW(follow(saved), error);
}

TEST_F(stream, resumes_in_a_file_that_was_renamed_meanwhile) {
  append("key,time\n");
  const position saved = end_of_log();
  append("a,1\n");
  rename("log", "log-20250304");
  append("key,time\nb,2\n");
  reader in = follow(saved);
  EXPECT_EQ(drain(in), (transcript{"a|1|", "b|2|"}));
}

TEST_F(stream, resumes_in_a_copy_and_then_without_a_header) {
  append("time,key\n1,a\n");
  const position saved = end_of_log();
  append("2,b\n");
  copy_and_truncate();
  append("3,c\n");
  reader in = follow(saved);
  EXPECT_EQ(drain(in), (transcript{"b|2|", "c|3|"}));
  append("4,d\n");
  reader again = follow(in.position());
  EXPECT_EQ(drain(again), transcript{"d|4|"});
}

}  // namespace
}  // namespace input::testing
