// A judge's private state as a list of words, for `watermark_progress::evidence`.
//
// Each class lists its fields once, in `static void fields(auto& self, auto& io)`, and `io` is one of the two below.
// The first word is a tag for the layout. A judge ignores evidence with another tag, so a layout may change with its
// tag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <seriate/detail/support/config.hpp>

namespace seriate::detail {

class evidence_writer {
 public:
  explicit evidence_writer(std::vector<std::uint64_t>& words) noexcept : words_(&words) {}

  void operator()(const auto&... values) { (words_->push_back(static_cast<std::uint64_t>(values)), ...); }
  void length(const auto& list, std::size_t /*most*/) { (*this)(list.size()); }
  void check(bool /*possible*/) const noexcept {}

 private:
  std::vector<std::uint64_t>* words_;
};

/// Throws `std::invalid_argument` at words that no judge wrote.
class evidence_reader {
 public:
  explicit evidence_reader(std::span<const std::uint64_t> words) noexcept : words_(words) {}

  template <class... Values>
  void operator()(Values&... values) {
    ((values = static_cast<Values>(next())), ...);
  }

  void length(auto& list, std::size_t most) {
    const std::uint64_t size = next();
    check(size <= most);
    list.resize(static_cast<std::size_t>(size));
  }

  static void check(bool possible) { detail::require(possible, "seriate: the restored evidence is impossible"); }
  bool at_end() const noexcept { return words_.empty(); }

 private:
  std::uint64_t next() {
    check(!words_.empty());
    const std::uint64_t word = words_.front();
    words_ = words_.subspan(1);
    return word;
  }

  std::span<const std::uint64_t> words_;
};

}  // namespace seriate::detail
