#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "judging/verdict.hpp"
#include "program/huge_pages.hpp"

namespace validator {

/// A line that was not judged.
struct rejected_line {
  std::string place;  ///< "events.csv:17"
  std::string cause;
  std::string text;  ///< As it was read, without its line end.

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & place & cause & text;
  }
};

/// A verdict with its names.
struct named_verdict : verdict {
  std::string_view client;  ///< A MAC address is in its printed form.
  std::string_view ap;      ///< Empty if there is none.
};

/// What waits to be published. It needs nothing else of its partition to be read.
class outbox {
 public:
  /// A verdict, and where its client's and its access point's names are.
  struct entry {
    validator::verdict verdict;
    std::uint64_t names = 0;
    std::uint32_t client_size = 0;
    std::uint32_t ap_size = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
      archive & verdict & names & client_size & ap_size;
    }
  };

  void add(const verdict& judged, std::string_view client, std::string_view ap);
  void add(rejected_line line);
  /// Makes room for the verdicts of this many more clients.
  void reserve(std::size_t clients);
  /// Sorts the verdicts by their start, as it is printed, then by client.
  void sort();
  void clear();

  [[nodiscard]] std::size_t verdict_count() const { return entries_.size(); }
  /// Its views are valid until the outbox changes.
  [[nodiscard]] named_verdict verdict_at(std::size_t index) const;
  [[nodiscard]] const std::vector<rejected_line>& rejects() const { return rejects_; }
  [[nodiscard]] bool empty() const { return entries_.empty() && rejects_.empty(); }
  [[nodiscard]] std::size_t bytes() const { return entries_.size() * sizeof(entry) + names_.size() + reject_bytes_; }

  template <class Archive>
  void serialize(Archive& archive, unsigned /*version*/) {
    archive & entries_ & names_ & rejects_ & reject_bytes_;
  }

 private:
  huge_vector<entry> entries_;
  std::string names_;
  std::vector<rejected_line> rejects_;
  std::size_t reject_bytes_ = 0;
};

}  // namespace validator
