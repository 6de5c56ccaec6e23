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
    static void read(key_extras& /*extras*/) {}
  };

  record_id restore(auto& core, const auto& key, auto events, const key_state& marks) {
    return core.restore_key(key, events, marks);
  }
};

template <class Settings, class State>
struct key_extras<fold_contents<Settings, State>> {
  fold_progress<typename Settings::time_type> folded;
  std::optional<State> state;

  class writer {
   public:
    explicit writer(output_archive& archive) : archive_(archive), states_(archive, "states") {}

    void write(const auto& progress, const State* open_session) {
      snapshot::write_folded(archive_, progress, open_session != nullptr);
      if (open_session != nullptr) states_.write_one(*open_session);
    }

   private:
    output_archive& archive_;
    snapshot::item_writer<State, output_archive> states_;
  };

  class reader {
   public:
    explicit reader(input_archive& archive) : archive_(archive), states_(archive, "states") {}

    void read(key_extras& extras) {
      if (snapshot::read_folded(archive_, extras.folded)) extras.state.emplace(std::move(states_.append(1).front()));
      states_.clear();
    }

   private:
    input_archive& archive_;
    snapshot::item_reader<State, input_archive> states_;
  };

  record_id restore(auto& core, const auto& key, auto events, const key_state& marks) {
    return core.restore_key(key, events, marks, folded, std::move(state));
  }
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

/// Reads the entries of one block, and restores those that are alive.
///
/// It does so in groups. Most of a key's cost is a cache miss in the buffer's index, and those of a group overlap.
template <class Part, class Core>
class key_reader {
  using key_type = snapshot::loaded_key<Part>;
  using event_type = typename Part::event_type;
  using extras = key_extras<typename Core::contents_type>;

 public:
  /// An entry, or one of the pieces of a long one.
  struct piece {
    const key_type* key;
    key_state marks;
    std::uint64_t base;
    std::uint64_t last_push;
    const time_range* kept;
    std::span<event_type> events{};
    std::size_t event_bytes = 0;
    std::size_t other_bytes = 0;
    extras rest{};  ///< Only an entry's last piece has them.
  };

  /// `passed` is the processing time between the block and the checkpoint.
  key_reader(input_archive& archive, Core& core, const trim_index& trims, ticks passed)
      : archive_(archive), core_(core), trims_(trims), passed_(passed) {}

  /// Calls `on_restored(id, piece, events)` for each piece after which its key is held.
  void read_entry(std::uint64_t serial, auto is_alive, auto& on_restored) {
    memory_source& source = archive_.source();
    const std::size_t start = source.left();
    const std::uint64_t base = serial - source.get_number();
    const std::uint64_t last_push = has_recency_ ? source.get_number() : 0;
    const key_type& key = keys_.append(1).front();
    key_state marks = snapshot::read_key_state(archive_);
    add_to_ages(marks, passed_);
    std::uint64_t count = source.get_number();
    const std::size_t other_bytes = start - source.left();

    const bool alive = base <= serial && is_alive(base);
    if (alive) core_.table().index().prefetch(core_.table().digest_of_key(key));
    do {
      if (count > events_.room()) restore_group(on_restored);
      const std::size_t before = source.left();
      const auto events = events_.append(static_cast<std::size_t>(lesser<std::uint64_t>(count, events_.room())));
      count -= events.size();
      if (alive)
        group_.push_back({&key, marks, base, last_push, trims_.kept_of(base, serial), events, before - source.left()});
    } while (count != 0);

    const std::size_t before = source.left();
    extras unused;
    rest_.read(alive ? group_.back().rest : unused);
    if (alive) group_.back().other_bytes = other_bytes + (before - source.left());
    if (group_.size() < group_size && keys_.room() != 0) return;
    restore_group(on_restored);
    keys_.clear();
  }

  void restore_group(auto& on_restored) {
    for (piece& each : group_) {
      std::size_t count = each.events.size();
      if (each.kept != nullptr) [[unlikely]] {
        count = restore_kept(each);
      }
      const auto events = each.events.first(each.kept == nullptr ? count : 0);
      const record_id id = each.rest.restore(core_, *each.key, snapshot::hand_over(events), each.marks);
      if (id != no_record) on_restored(id, each, count);
    }
    group_.clear();
    events_.clear();
  }

 private:
  static constexpr std::size_t group_size = 32;

  SERIATE_NOINLINE std::size_t restore_kept(piece& trimmed) {
    std::size_t count = 0;
    const auto is_kept = [&](const event_type& event) {
      return trimmed.kept->has(core_.table().settings().order(event));
    };
    checkpoint::for_each_run(trimmed.events, is_kept, [&](std::span<event_type> run) {
      extras().restore(core_, *trimmed.key, snapshot::hand_over(run), trimmed.marks);
      count += run.size();
    });
    if (count != trimmed.events.size()) trimmed.event_bytes = trimmed.event_bytes / trimmed.events.size() * count;
    return count;
  }

  input_archive& archive_;
  Core& core_;
  const trim_index& trims_;
  ticks passed_;
  snapshot::item_reader<key_type, input_archive> keys_{archive_, "keys"};
  snapshot::item_reader<event_type, input_archive> events_{archive_, "events"};
  typename extras::reader rest_{archive_};
  bool has_recency_ = snapshot::read<std::uint8_t>(archive_, "recency") != 0;
  std::vector<piece> group_;
};

}  // namespace seriate::detail::checkpoint
