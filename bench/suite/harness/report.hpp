// A row's results as ratios: for the terminal, as CSV, and as Google Benchmark's counters.
#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "harness/contest.hpp"
#include "harness/row.hpp"

namespace bench {

class report {
 public:
  report(const row& entry, std::vector<result> results) : row_(&entry), results_(std::move(results)) {}

  static void print_heading(std::ostream& out);
  void print(std::ostream& out) const;

  static void write_csv_heading(std::ostream& out);
  void write_csv(std::ostream& out) const;

  [[nodiscard]] std::map<std::string, double> counters() const;

 private:
  [[nodiscard]] const measurement& ours() const { return results_.front().best; }
  [[nodiscard]] double ratio_to(const result& baseline) const { return baseline.best.figure / ours().figure; }
  // These are null if no such baseline ran.
  [[nodiscard]] const result* least(double measurement::* quantity) const;
  [[nodiscard]] const result* goal_baseline() const;

  void print_goal(std::ostream& out) const;
  void print_details(std::ostream& out) const;

  const row* row_;
  std::vector<result> results_;
};

}  // namespace bench
