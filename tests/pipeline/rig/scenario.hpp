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

inline constexpr traffic::instant dawn = traffic::settings{}.start;

/// A step that succeeded, keyed by its client.
[[nodiscard]] message event(const std::string& client, traffic::instant time, std::string_view step);
/// The four steps of a success, 100 ms apart.
[[nodiscard]] messages connection(const std::string& client, traffic::instant start);
/// Lease renewals, which give no verdicts: enough of them for each of six partitions to believe that `time` has come.
[[nodiscard]] messages renewals(traffic::instant time);
void append(messages& to, const messages& more);

struct scenario {
  /// The traffic ends with `renewals` an hour later, so that its last verdicts need not wait for silence.
  explicit scenario(const traffic::settings& settings);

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
