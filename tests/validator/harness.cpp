#include "harness.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

namespace harness {
namespace {

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  return ends;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream(path, std::ios::binary) << text;
}

void append_to_file(const std::filesystem::path& path, std::string_view text) {
  std::ofstream(path, std::ios::binary | std::ios::app) << text;
}

lines split_lines(std::string_view text) {
  lines all;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream, line);) all.push_back(line);
  return all;
}

std::string join_lines(const lines& all) {
  std::string text;
  for (const std::string& line : all) text.append(line) += '\n';
  return text;
}

lines sorted(lines all) {
  std::ranges::sort(all);
  return all;
}

std::string field(const std::string& verdict, const std::string& name) {
  const std::size_t key = verdict.find('"' + name + "\":");
  if (key == std::string::npos) return "(no " + name + ")";
  const std::size_t start = key + name.size() + 3;
  if (verdict[start] == '"') return verdict.substr(start + 1, verdict.find("\",", start) - start - 1);
  return verdict.substr(start, verdict.find_first_of(",}", start) - start);
}

lines fields(const std::string& verdicts, const lines& names) {
  lines picked;
  for (const std::string& verdict : split_lines(verdicts)) {
    std::string& values = picked.emplace_back();
    for (const std::string& name : names) values.append(field(verdict, name)) += ' ';
    values.pop_back();
  }
  return picked;
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

scratch_folder::scratch_folder() : before_(std::filesystem::current_path()) {
  std::string name = std::filesystem::temp_directory_path() / "validator-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw std::runtime_error("no temporary folder");
  path_ = name;
  std::filesystem::current_path(path_);
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::current_path(before_, ignored);
  std::filesystem::remove_all(path_, ignored);
}

process::process(const lines& arguments, const std::string& program, output where) {
  static int started = 0;
  name_ = "process-" + std::to_string(++started);
  std::signal(SIGPIPE, SIG_IGN);

  lines words = lines{std::filesystem::path(SERIATE_BIN_DIR) / program} + arguments;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  const auto in = make_pipe();
  const auto unread = make_pipe();
  ::close(unread[0]);
  const int out_file = ::open((name_ + ".out").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const int err_file = ::open((name_ + ".err").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  id_ = ::fork();
  if (id_ == 0) {  // Other threads may have held locks at the fork, so nothing here allocates.
#ifdef __linux__
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    ::dup2(in[0], STDIN_FILENO);
    ::dup2(where == output::to_file ? out_file : unread[1], STDOUT_FILENO);
    ::dup2(err_file, STDERR_FILENO);
    ::execv(argv[0], argv.data());
    ::_exit(127);
  }
  for (const int childs : {in[0], unread[1], out_file, err_file}) ::close(childs);
  input_ = in[1];
  if (id_ < 0) throw std::runtime_error("cannot start " + words[0]);
}

process::~process() {
  close_input();
  send(SIGKILL);
  reap(0);
}

void process::feed(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t written = ::write(input_, text.data(), text.size());
    if (written < 0) return;
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void process::close_input() {
  if (input_ >= 0) ::close(std::exchange(input_, -1));
}

void process::send(int signal) const {
  if (!status_) ::kill(id_, signal);
}

void process::freeze() const {
  send(SIGSTOP);
  siginfo_t change{};
  ::waitid(P_PID, static_cast<id_t>(id_), &change, WSTOPPED | WEXITED | WNOWAIT);
}

void process::reap(int options) {
  int raw = 0;
  if (!status_ && ::waitpid(id_, &raw, options) == id_) status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : -WTERMSIG(raw);
}

bool process::has_ended() {
  reap(WNOHANG);
  return status_.has_value();
}

ending process::wait() {
  reap(0);
  return {status_.value(), out(), err()};
}

ending validate(const lines& arguments, std::string_view input) {
  process validator(arguments);
  validator.feed(input);
  validator.close_input();
  return validator.wait();
}

void generate(const lines& arguments) {
  const ending result = process(arguments, "generate-connections").wait();
  if (result.status != 0) throw std::runtime_error(result.err);
}

lines operator+(lines first, const lines& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

}  // namespace harness
