#include "sinks/reject_log.hpp"

#include <fmt/format.h>

#include "program/log.hpp"

namespace validator {

void reject_log::publish(const outbox& box, std::uint64_t /*position*/) {
  if (const auto now = std::chrono::steady_clock::now(); now >= minute_ends_) {
    minute_ends_ = now + std::chrono::minutes(1);
    this_minute_ = 0;
  }
  for (const rejected_line& line : box.rejects()) {
    if (++this_minute_ <= messages_a_minute) {
      write_to_log(fmt::format("{}: {}\n", line.place, line.cause));
    } else if (this_minute_ == messages_a_minute + 1) {
      log("further rejected lines in this minute are counted without a message; --rejects FILE keeps them all");
    }
  }
}

}  // namespace validator
