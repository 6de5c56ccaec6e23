// A row of the results: one piece of work, and the engines that compete at it.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "harness/digest.hpp"
#include "harness/workload.hpp"

namespace bench {

struct trial {
  workload load;                  // already scaled
  std::span<const event> events;  // empty if the row makes its own input
};

struct measurement {
  double figure = 0;                // in the row's unit; less is better
  double megabytes = 0;             // growth of the peak resident set
  std::array<double, 3> details{};  // named by the row
  digest output{};
};

struct contender {
  std::string_view name;
  std::function<measurement(const trial&)> run;
};

struct goal {
  double ratio = 0;            // none if zero
  std::string_view against{};  // the fastest baseline if empty
};

struct row {
  std::string name;
  workload load;
  std::vector<contender> contenders;  // seriate first
  goal target{};
  std::string_view unit = "ns";
  std::vector<std::string_view> details{};
  bool generates_events = true;
};

// What seriate should reach on work that it was not tuned to.
inline constexpr goal wide_goal{.ratio = 2};

inline std::string row_name(std::string_view family, const workload& load) {
  return std::string(family) + '/' + std::string(load.name);
}

// Each file in rows/ defines one of these at namespace scope, so a program has the rows of the files that it links.
class row_source {
 public:
  using maker = std::vector<row> (*)();

  explicit row_source(maker make) noexcept : make_(make) { newest_ = this; }

  static std::vector<row> all_rows() {
    std::vector<row> rows;
    for (const row_source* source = newest_; source != nullptr; source = source->previous_) {
      const std::vector<row> made = source->make_();
      rows.insert(rows.begin(), made.begin(), made.end());
    }
    return rows;
  }

 private:
  static inline const row_source* newest_ = nullptr;
  maker make_;
  const row_source* previous_ = newest_;
};

}  // namespace bench
