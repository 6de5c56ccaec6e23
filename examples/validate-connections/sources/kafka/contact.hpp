#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include <seriate/types/time.hpp>

namespace validator {

/// Tells a silent partition from one that can't be heard, by what its leader says when asked where the partition ends.
///
/// Having no messages to read proves nothing: a broker may be away, a transaction open, or this process frozen. So the
/// partition has a clock of its own, which counts the time up to an answer once all that came before it has been read.
class contact {
 public:
  /// After trouble, producers have `grace` to send what they kept.
  explicit contact(seriate::processing_span grace) : grace_{grace} {}

  /// Producers may have been held up until `when`. False if that was known.
  bool note_trouble(seriate::processing_time when) {
    if (when <= trouble_) return false;
    trouble_ = when;
    recovering_ = true;
    caught_up_ = false;
    backlog_end_.reset();
    return true;
  }

  /// The leader was asked at `asked`, and has named `end`. The partition has been read up to `position`.
  void hear(seriate::processing_time asked, std::int64_t end, std::optional<std::int64_t> position) {
    if (!backlog_end_ && asked - trouble_ >= grace_) backlog_end_ = end;
    if (backlog_end_ && position >= backlog_end_) recovering_ = false;
    caught_up_ = !recovering_ && end_ && position >= end_;
    if (caught_up_) clock_ += step_;
    step_ = std::min<seriate::processing_span>(asked - std::exchange(last_asked_, asked), longest_step);
    end_ = end;
  }

  /// Whether a backlog may still be coming. Producers send theirs one after another, often for the same clients, so
  /// nothing may be judged after the first one's.
  [[nodiscard]] bool recovering() const { return recovering_; }
  void stop_recovering() { recovering_ = false; }

  [[nodiscard]] bool caught_up() const { return caught_up_; }
  [[nodiscard]] seriate::processing_time clock() const { return clock_; }
  [[nodiscard]] std::optional<std::int64_t> end() const { return end_; }

 private:
  /// A worker that was busy for long reads all that came meanwhile at once, and that must not age at once too.
  static constexpr std::chrono::seconds longest_step{2};

  seriate::processing_span grace_;
  seriate::processing_time trouble_{};
  bool recovering_ = false;
  bool caught_up_ = false;
  std::optional<std::int64_t> backlog_end_;
  std::optional<std::int64_t> end_;
  seriate::processing_time last_asked_{};
  seriate::processing_span step_{};  // between the last two questions
  seriate::processing_time clock_{};
};

}  // namespace validator
