#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "judging/verdict.hpp"

namespace validator {

/// A line that was not judged.
struct rejected_line {
  std::string place;  ///< "events.csv:17"
  std::string cause;
  std::string text;  ///< As it was read, without its line end.

  void serialize(auto& archive, unsigned /*version*/) { archive & place & cause & text; }
};

/// What waits to be published. It needs nothing else of its partition to be read.
class outbox {
 public:
  /// A verdict, and where its client's name, its access point's and its salt follow each other in one text.
  struct entry {
    validator::verdict verdict;
    std::uint64_t names = 0;
    std::uint32_t client_size = 0;
    std::uint32_t ap_size = 0;

    void serialize(auto& archive, unsigned /*version*/) { archive & verdict & names & client_size & ap_size; }
  };

  void add(const named_verdict& judged);
  void add(rejected_line line);
  void reserve(std::size_t verdicts) { entries_.reserve(verdicts), text_.reserve(16 * verdicts); }
  /// Sorts the verdicts by their start, as it is printed, then by client.
  void sort();

  [[nodiscard]] std::size_t verdict_count() const { return entries_.size(); }
  /// Its views are valid until the outbox changes.
  [[nodiscard]] named_verdict verdict_at(std::size_t index) const;
  [[nodiscard]] const std::vector<rejected_line>& rejects() const { return rejects_; }
  [[nodiscard]] bool empty() const { return entries_.empty() && rejects_.empty(); }
  /// The text counts twice, because it is copied when it grows.
  [[nodiscard]] std::size_t bytes() const { return entries_.size() * sizeof(entry) + 2 * text_.size() + reject_bytes_; }

  void serialize(auto& archive, unsigned /*version*/) { archive & entries_ & text_ & rejects_ & reject_bytes_; }

 private:
  void sort(std::span<entry> entries) const;

  std::vector<entry> entries_;
  std::string text_;
  std::vector<rejected_line> rejects_;
  std::size_t reject_bytes_ = 0;
};

}  // namespace validator
