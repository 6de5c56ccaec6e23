#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>

#include <seriate/time.hpp>

namespace validator {

/// Tells a silent partition from one that can't be heard, by what its leader says when asked where the partition ends.
///
/// Having no messages to read proves nothing: the broker may be away, or this process may have been frozen. So silence
/// has a clock of its own, which runs only from one answer of "there is nothing more" to the next.
class contact {
 public:
  /// After an outage, producers have `grace` to send what they kept.
  explicit contact(seriate::processing_span grace) : grace_{grace} {}

  void lose() {
    recovering_ = true;
    regained_.reset();
    backlog_end_.reset();
    confirmed_.reset();
  }

  /// The leader was asked at `asked`, and has named `end`. The partition has been read up to `position`.
  void hear(seriate::processing_time asked, std::int64_t end, std::optional<std::int64_t> position) {
    if (recovering_) {
      if (!regained_) regained_ = asked;
      if (!backlog_end_ && asked - *regained_ >= grace_) backlog_end_ = end;
      recovering_ = !backlog_end_ || position < backlog_end_;
    }
    const bool at_end = !recovering_ && position >= end;
    if (at_end && confirmed_ == position) {
      silence_clock_ += std::min<seriate::processing_span>(asked - last_asked_, longest_step);
    }
    confirmed_ = at_end ? position : std::nullopt;
    last_asked_ = asked;
  }

  [[nodiscard]] bool in_touch() const { return !recovering_ || regained_; }

  /// Whether the backlog of an outage may still be coming. Producers send theirs one after another, so the first one's
  /// must not move the watermark.
  [[nodiscard]] bool recovering() const { return recovering_; }
  void stop_recovering() { recovering_ = false; }

  [[nodiscard]] bool caught_up(std::optional<std::int64_t> position) const {
    return confirmed_ && confirmed_ == position;
  }
  [[nodiscard]] seriate::processing_time silence_clock() const { return silence_clock_; }

 private:
  /// A whole outage could have passed unseen between two answers that are further apart.
  static constexpr std::chrono::seconds longest_step{2};

  seriate::processing_span grace_;
  bool recovering_ = false;
  std::optional<seriate::processing_time> regained_;
  std::optional<std::int64_t> backlog_end_;
  std::optional<std::int64_t> confirmed_;  // the position, if the last answer said that it was the end
  seriate::processing_time last_asked_{};
  seriate::processing_time silence_clock_{};
};

}  // namespace validator
