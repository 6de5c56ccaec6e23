#include "rig/process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace rig {
namespace {

void check(bool succeeded, const char* doing) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), doing};
}

}  // namespace

strings operator+(strings first, const strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

void write_file(const std::filesystem::path& file, std::string_view text) {
  check(!(std::ofstream{file, std::ios::binary} << text << std::flush).fail(), "write");
}

strings lines_of(std::string_view text) {
  strings lines;
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  return lines;
}

void wait_until(std::string_view what, const std::function<bool()>& condition) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 90s) throw std::runtime_error{"gave up waiting until " + std::string{what}};
    std::this_thread::sleep_for(waited < 200ms ? 5ms : 50ms);
  }
}

scratch_folder::scratch_folder() {
  std::string pattern = std::filesystem::temp_directory_path() / "seriate-XXXXXX";
  check(mkdtemp(pattern.data()) != nullptr, "mkdtemp");
  path_ = pattern;
}

scratch_folder::~scratch_folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

process::process(const strings& command) {
  // Other threads may hold locks, so all that allocates is done before the fork.
  strings words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::string out = files_ / "out";
  const std::string err = files_ / "err";
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");

  id_ = fork();
  check(id_ >= 0, "fork");
  if (id_ == 0) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    dup2(ends[0], STDIN_FILENO);
    dup2(creat(out.c_str(), 0600), STDOUT_FILENO);
    dup2(creat(err.c_str(), 0600), STDERR_FILENO);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }
  close(ends[0]);
  input_ = ends[1];
}

process::~process() {
  close(input_);
  if (status_) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void process::tell(std::string_view text) const {
  check(send(input_, text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text), "send");
}

void process::signal(int number) const {
  if (status_) throw std::runtime_error{"the process has ended: " + errors()};
  check(kill(id_, number) == 0, "kill");
}

void process::freeze() const {
  signal(SIGSTOP);
  siginfo_t change{};
  check(waitid(P_PID, static_cast<id_t>(id_), &change, WSTOPPED | WEXITED | WNOWAIT) == 0, "waitid");
}

bool process::running() {
  if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

int process::wait() {
  wait_until("a process ends", [&] { return !running(); });
  return *status_;
}

int process::end_with(int number) {
  signal(number);
  return wait();
}

}  // namespace rig
