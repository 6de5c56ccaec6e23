#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

#include "sinks/sink.hpp"

namespace validator {

/// Tells the user the place and cause of each rejected line, short of a flood.
class reject_log : public sink {
 public:
  static constexpr std::size_t messages_a_minute = 1000;

  [[nodiscard]] std::string name() const override { return "standard error"; }
  void publish(const outbox& box, std::uint64_t position) override;

 private:
  std::chrono::steady_clock::time_point minute_ends_{};
  std::size_t this_minute_ = 0;
};

}  // namespace validator
