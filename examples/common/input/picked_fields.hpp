#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "input/field.hpp"

namespace input {

/// The fields that were asked for, and what a parser found for them in the current record.
class picked_fields {
 public:
  static constexpr std::size_t unwanted = ~std::size_t{0};

  explicit picked_fields(selection wanted);

  [[nodiscard]] const field& operator[](std::size_t index) const noexcept { return wanted_.fields[index]; }
  [[nodiscard]] std::span<const std::string> patterns() const noexcept { return wanted_.patterns; }
  /// One that the record has no place for, unlike an empty one, has null `data()`.
  [[nodiscard]] std::span<const std::string_view> values() const noexcept { return {values_.data(), asked_for_}; }
  [[nodiscard]] bool has_value(std::size_t index) const noexcept { return !values_[index].empty(); }
  [[nodiscard]] std::string_view problem() const noexcept { return problem_; }

  /// The first field that is called `name`, in any case, or else `unwanted`.
  [[nodiscard]] std::size_t find(std::string_view name) const noexcept;
  /// The required fields that `names` lacks.
  [[nodiscard]] std::vector<std::size_t> missing_from(std::span<const std::string> names) const;
  /// `"time" (--time-field)`. Patterns name their own fields, so with them the flag is left out.
  [[nodiscard]] std::string describe(std::size_t index) const;
  /// Throws `error` if a file with these `names` is the last that could have had a field, and no record had it.
  void count_down(const std::string& file, std::span<const std::string> names);

  void clear() noexcept {
    std::ranges::fill(values_, std::string_view{});
    telltale_.clear();
  }
  /// Takes the value that the record has under `name`, which is that of the field at `index`.
  void set(std::size_t index, std::string_view name, std::string_view value) {
    if (index != unwanted) {
      values_[index] = value;
    } else if (!wanted_.telltales.empty() && values_[wanted_.telltale_field].data() == nullptr) {
      check_for_telltale(name, value);
    }
  }
  /// Ends a record. False if it is bad.
  [[nodiscard]] bool complete();
  /// False if a value is not UTF-8, or if the line `was_marked` and a value has a `bad_byte_mark`.
  [[nodiscard]] bool check_encoding(bool was_marked = false);

  /// Always false, for the parser to return.
  bool fail(std::string problem);
  bool fail_as_overlong();

 private:
  /// A field named `a+b`, whose parts are the fields from `first` up to `end`.
  struct join {
    std::size_t whole, first, end;
    std::string text{};
  };

  [[nodiscard]] bool is_among(std::size_t index, std::span<const std::string> names) const;
  void check_for_telltale(std::string_view name, std::string_view value);

  selection wanted_;  // The parts of joins follow the fields that were asked for.
  std::size_t asked_for_;
  std::vector<std::string_view> values_;
  std::vector<std::size_t> required_;
  std::vector<std::size_t> unseen_;                             // Fields with `files_left` that no record has had.
  std::vector<std::pair<std::size_t, std::size_t>> namesakes_;  // Fields that repeat an earlier one's name.
  std::vector<join> joins_;
  std::string telltale_;
  std::string problem_;
};

}  // namespace input
