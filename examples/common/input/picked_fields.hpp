#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "input/field.hpp"
#include "input/text.hpp"

namespace input {

/// The fields that were asked for, and what a parser found for them in the current record.
class picked_fields {
 public:
  explicit picked_fields(std::vector<field> fields);

  [[nodiscard]] std::span<const field> fields() const noexcept { return fields_; }
  [[nodiscard]] std::span<const std::string_view> values() const noexcept { return {values_.data(), fields_.size()}; }
  [[nodiscard]] std::string_view problem() const noexcept { return problem_; }

  /// The index for names that were not asked for. It can be set like any other, which saves the parsers a branch.
  [[nodiscard]] std::size_t unwanted() const noexcept { return fields_.size(); }
  /// The first field that is called `name`, in any case.
  [[nodiscard]] std::size_t find(std::string_view name) const noexcept;
  /// `"time" (--time-field)`
  [[nodiscard]] std::string describe(std::size_t index) const;

  void clear() noexcept { std::ranges::fill(values_, std::string_view{}); }
  void set(std::size_t index, std::string_view value) noexcept { values_[index] = value; }

  /// Ends a record. False if it lacks a required field.
  [[nodiscard]] bool complete() {
    for (const auto& [copy, original] : namesakes_) values_[copy] = values_[original];
    for (const std::size_t index : required_) {
      if (values_[index].empty()) return lacks(index);
    }
    return true;
  }

  /// Always false, for the parser to return.
  bool fail(std::string problem);
  bool fail_as_overlong();

 private:
  bool lacks(std::size_t index);

  std::vector<field> fields_;
  std::vector<std::string_view> values_;
  std::vector<std::size_t> required_;
  std::vector<std::pair<std::size_t, std::size_t>> namesakes_;  // Fields that repeat an earlier one's name.
  std::string problem_;
};

}  // namespace input
