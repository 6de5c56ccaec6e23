#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "input/text.hpp"

namespace validator {

/// The meanings of a few words, which are looked up in any case.
template <class Meaning>
class word_list {
 public:
  /// False if the word is there already, in which case it keeps its meaning.
  bool add(std::string_view word, Meaning meaning) {
    if (find(word) != nullptr) return false;
    shelves_[shelf_of(word)].push_back({std::string(word), meaning});
    return true;
  }

  [[nodiscard]] const Meaning* find(std::string_view word) const {
    for (const entry& known : shelves_[shelf_of(word)]) {
      if (input::same_word(known.word, word) || input::equal_in_any_case(known.word, word)) return &known.meaning;
    }
    return nullptr;
  }

 private:
  struct entry {
    std::string word;
    Meaning meaning;
  };

  // A letter's low five bits are the same in either case. Most words are alone on their shelf, which spares a search
  // whose length the processor could not predict.
  static constexpr std::size_t shelf_count = 32;
  static std::size_t shelf_of(std::string_view word) {
    return word.empty() ? 0 : (static_cast<unsigned char>(word.back()) + word.size()) % shelf_count;
  }

  std::array<std::vector<entry>, shelf_count> shelves_;
};

}  // namespace validator
