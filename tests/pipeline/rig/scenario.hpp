#pragma once

// Traffic to send, and ways to compare what comes of it.

#include <chrono>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "rig/broker.hpp"
#include "rig/database.hpp"
#include "rig/waiting.hpp"
#include "traffic.hpp"

namespace rig {

/// All that a test writes goes into its working directory.
struct in_scratch_folder : testing::Test {
  scratch_folder folder;
};

inline constexpr const char* needs_real_brokers = "tests/pipeline/real/run has the brokers that this needs";

inline constexpr traffic::instant dawn = traffic::settings{}.start;

/// A step that succeeded, keyed by its client.
[[nodiscard]] message event(const std::string& client, traffic::instant time, std::string_view step);
/// The four steps of a success, 100 ms apart.
[[nodiscard]] messages connection(const std::string& client, traffic::instant start);
/// Lease renewals, which give no verdicts and make time pass: for twenty times `max_delay` from `start`, in steps that
/// each of six partitions can believe.
[[nodiscard]] messages renewals(traffic::instant start, std::chrono::milliseconds max_delay = std::chrono::seconds{30});
/// For each message a failure of its client at its time, which changes a verdict if it is ever read.
[[nodiscard]] messages failures_among(const messages& events);
void append(messages& to, const messages& more);
/// One of `count` equal parts.
[[nodiscard]] messages slice(const messages& all, int index, int count);
/// Sorted.
[[nodiscard]] lines distinct_values(const messages& all);

struct scenario {
  /// The traffic ends with `renewals`, so that its last verdicts need not wait for silence.
  explicit scenario(const traffic::settings& settings, std::chrono::milliseconds max_delay = std::chrono::seconds{30});

  /// The events as JSON Lines.
  [[nodiscard]] std::string text() const;
  /// The sorted verdicts of a run over a file of these events.
  [[nodiscard]] lines finite_run() const;

  messages events;
  lines truths;  ///< Sorted.
};

/// Sorted, and without `id` and `partial`, as the generator writes its truths.
[[nodiscard]] lines as_truths(lines verdicts);
/// Empty if the sorted lists are equal; otherwise the first few lines that only one of them has.
[[nodiscard]] std::string difference(const lines& found, const lines& expected);
[[nodiscard]] std::size_t occurrences(std::string_view text, std::string_view part);

/// The table's rows as the validator would print them, sorted, with repeats absorbed.
[[nodiscard]] lines verdicts_in(const database& clickhouse);

}  // namespace rig
