#include "program/log.hpp"

#include <atomic>
#include <csignal>
#include <ctime>

#include <fmt/format.h>
#include <unistd.h>

#include "html/format.hpp"

namespace validator {
namespace {

using namespace std::chrono_literals;
using html::format_count;

/// A run that is over sooner shows no progress.
constexpr duration first_drawing = 500ms;
constexpr duration between_drawings = 200ms;
constexpr std::string_view erase_line = "\r\x1b[K";

std::string describe(const run_status& status, double lines_a_second) {
  std::string text = fmt::format("{} lines, rate {}/s", format_count(status.lines),
                                 format_count(static_cast<std::uint64_t>(lines_a_second)));
  if (status.lag) text += fmt::format(", lag {} {}", format_count(*status.lag), status.lag_unit);
  text += fmt::format(", watermark {}", status.watermark ? format_time(*status.watermark) : "none");
  return text + fmt::format(", {} events held", format_count(status.events_held));
}

std::atomic<int> received{0};
std::atomic<std::time_t> first_received_at{0};

void on_stop_signal(int number) {
  if (received == 0) {
    first_received_at = std::time(nullptr);
    received = number;
  } else if (std::time(nullptr) - first_received_at > 1) {  // Not an echo: `timeout`, for one, sends each signal twice.
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void catch_stop_signals() {
  std::signal(SIGINT, on_stop_signal);
  std::signal(SIGTERM, on_stop_signal);
  std::signal(SIGPIPE, SIG_IGN);
}

int stop_signal() { return received; }

void write_to_log(std::string_view text) {
  static const bool on_terminal = ::isatty(STDERR_FILENO) != 0;
  const std::string whole = fmt::format("{}{}", on_terminal ? erase_line : "", text);
  std::fwrite(whole.data(), 1, whole.size(), stderr);
}

void log(std::string_view message) { write_to_log(fmt::format("validate-connections: {}\n", message)); }

progress_log::progress_log(duration interval)
    : interval_(interval),
      on_terminal_(::isatty(STDERR_FILENO) != 0),
      last_logged_(seriate::processing_time::clock::now()),
      next_drawing_(last_logged_ + first_drawing) {}

progress_log::~progress_log() { write_to_log(""); }

bool progress_log::due(seriate::processing_time now) const {
  return now - last_logged_ >= interval_ || (on_terminal_ && now >= next_drawing_);
}

bool progress_log::show(seriate::processing_time now, const run_status& status) {
  next_drawing_ = now + between_drawings;
  if (const std::chrono::duration<double> elapsed = now - last_logged_; elapsed >= interval_) {
    log(describe(status, static_cast<double>(status.lines - lines_logged_) / elapsed.count()));
    last_logged_ = now;
    lines_logged_ = status.lines;
    return true;
  }
  if (on_terminal_ && (!status.watermark || ::isatty(STDOUT_FILENO) == 0)) {  // Not amid streaming verdicts.
    const std::string share = status.share_read ? fmt::format("{:.0f}% read, ", 100 * *status.share_read) : "";
    write_to_log(fmt::format("{}{} lines, {} events held\r", share, format_count(status.lines),
                             format_count(status.events_held)));
  }
  return false;
}

}  // namespace validator
