// How a checkpoint stores a key of a `session_buffer`, a `fold_buffer` or a `stream` over one.
//
// A key's first entry is its *base*. Events that come later go into *additions*, which name the base and die with it.
// Each entry has the key's whole state beside its events, and the last one's counts. When a long key has been sorted or
// has delivered, a *trim* says which span of time in its earlier entries still holds, and an addition has all the rest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/pieces.hpp>
#include <seriate/detail/checkpoint/reader.hpp>
#include <seriate/detail/snapshot/fold_buffer.hpp>
#include <seriate/detail/snapshot/keys.hpp>

namespace seriate::detail::checkpoint {

/// The times after `after` and before `before`.
struct time_range {
  ticks after = 0;
  ticks before = 0;

  [[nodiscard]] bool has(ticks time) const noexcept { return time > after && time < before; }
};

struct trim {
  std::uint64_t base = 0;
  std::uint64_t addition = 0;  ///< It applies to the key's entries before this one.
  time_range kept;
};

/// All the trims of a table, for loading.
class trim_index {
 public:
  trim_index(reader& from, std::uint64_t table) {
    for (const stored_block& each : from.blocks_of(table)) {
      if (each.kind != block_kind::trims) continue;
      for (memory_source source = from.read(each); source.left() != 0;) {
        const auto next = source.get<trim>();
        by_base_[next.base].push_back(next);
      }
    }
    // Each then also stands for those that follow it.
    for (auto& [base, trims] : by_base_) {
      for (std::size_t i = trims.size(); --i > 0;) {
        trims[i - 1].kept = {greater(trims[i - 1].kept.after, trims[i].kept.after),
                             lesser(trims[i - 1].kept.before, trims[i].kept.before)};
      }
    }
  }

  /// Null if all of the entry holds.
  [[nodiscard]] const time_range* kept_of(std::uint64_t base, std::uint64_t entry) const {
    const auto found = by_base_.empty() ? by_base_.end() : by_base_.find(base);
    if (found == by_base_.end()) return nullptr;
    const auto next = std::ranges::upper_bound(found->second, entry, {}, &trim::addition);
    return next == found->second.end() ? nullptr : &next->kept;
  }

 private:
  std::unordered_map<std::uint64_t, std::vector<trim>> by_base_;
};

/// What a key holds beside its events: nothing, unless it folds them.
template <class Contents>
struct key_extras {
  struct writer {
    explicit writer(output_archive& /*archive*/) {}
    static void write() {}
  };

  struct reader {
    explicit reader(input_archive& /*archive*/) {}

    static void restore_events(auto& core, const auto& key, auto events, const key_state& marks) {
      core.restore_key(key, events, marks);
    }
    static void read() {}
    static constexpr bool has_any = false;
    static void restore_rest(auto& core, const auto& key, auto no_events, const key_state& marks) {
      core.restore_key(key, no_events, marks);
    }
  };
};

template <class Settings, class State, bool PerKeyClocks>
struct key_extras<fold_contents<Settings, State, PerKeyClocks>> {
  using folded_type = fold_progress<typename Settings::time_type>;

  class writer {
   public:
    explicit writer(output_archive& archive) : archive_(archive), states_(archive, "states") {}

    void write(const folded_type& folded, const State* state) {
      snapshot::write_folded(archive_, folded, state != nullptr);
      if (state != nullptr) states_.write_one(*state);
    }

   private:
    output_archive& archive_;
    snapshot::item_writer<State, output_archive> states_;
  };

  class reader {
   public:
    explicit reader(input_archive& archive) : archive_(archive), states_(archive, "states") {}

    static void restore_events(auto& core, const auto& key, auto events, const key_state& marks) {
      core.restore_key(key, events, marks, folded_type{}, std::optional<State>());
    }

    void read() {
      state_.reset();
      if (snapshot::read_folded(archive_, folded_)) state_.emplace(std::move(states_.append(1).front()));
      states_.clear();
    }

    static constexpr bool has_any = true;
    void restore_rest(auto& core, const auto& key, auto no_events, const key_state& marks) {
      core.restore_key(key, no_events, marks, folded_, std::move(state_));
    }

   private:
    input_archive& archive_;
    snapshot::item_reader<State, input_archive> states_;
    folded_type folded_;
    std::optional<State> state_;
  };
};

/// Adds the processing time that passed between the writing of a key and the checkpoint.
inline void add_to_ages(key_state& marks, ticks passed) noexcept {
  constexpr auto longest = static_cast<ticks>((processing_span::max)().count());
  for (std::optional<processing_span>* age : {&marks.waited, &marks.idle}) {
    if (!*age) continue;
    const ticks sum = lesser(add_ticks(static_cast<ticks>((*age)->count()), passed), longest);
    *age = processing_span(static_cast<processing_span::rep>(sum));
  }
}

}  // namespace seriate::detail::checkpoint
