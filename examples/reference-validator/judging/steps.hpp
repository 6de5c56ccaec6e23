#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace validator {

/// A step's position in `--steps`.
using step_index = std::uint8_t;
/// A set of steps, a bit for each.
using step_set = std::uint64_t;

inline constexpr std::size_t max_steps = 64;
/// In the place of a step: the attempt is over, as after a disassociation.
inline constexpr step_index ending_step = 255;

constexpr step_set set_of(step_index step) { return step_set{1} << step; }

/// The parts between the separators, trimmed.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

/// The steps of a connection, in stages.
class step_plan {
 public:
  /// Commas separate stages, `+` joins the steps of one, and `?` follows an optional step.
  /// Throws `std::invalid_argument` with the cause.
  explicit step_plan(std::string_view text = "auth+assoc,dhcp,dns");

  [[nodiscard]] std::size_t size() const { return steps_.size(); }
  [[nodiscard]] const std::string& name(std::size_t step) const { return steps_[step].name; }
  /// Matches in any case.
  [[nodiscard]] std::optional<step_index> find(std::string_view name) const;

  [[nodiscard]] step_set required() const { return required_; }
  [[nodiscard]] bool are_met(step_set met) const { return (required_ & ~met) == 0; }
  /// Whether the step is of the first stage.
  [[nodiscard]] bool opens(step_index step) const { return step < first_stage_size_; }
  /// The required steps of earlier stages.
  [[nodiscard]] step_set prerequisites(step_index step) const { return steps_[step].prerequisites; }

  /// As the constructor takes it, without spaces.
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  struct entry {
    std::string name;
    step_set prerequisites;
  };

  void add(std::string_view step, step_set prerequisites);

  std::vector<entry> steps_;
  step_set required_ = 0;
  std::size_t first_stage_size_ = 0;
  std::string text_;
};

}  // namespace validator
