// The books of a buffer with keys.
//
// A key's first entry is its *base*. Events that come later go into *additions*, which name the base and die with it.
// Each entry has the key's whole state beside its events, and the last one's counts. Nothing stored depends on a key's
// number, which is another after a restart.
//
// While events are only appended to a key, those that need writing are its last. Sorting mixes them with the others. A
// short key is then simply written anew. For a long one the ledger notes the earliest time among the unwritten events:
// everything before that time is stored already. A *trim* then says which span of time in the key's earlier entries
// still holds, and an addition has all the rest.
#pragma once

#include <unordered_map>

#include <seriate/detail/checkpoint/ledger.hpp>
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
    for (const stored_block& each : from.blocks_of(table, block_kind::trims)) {
      for (byte_source source = from.read(each); source.left() != 0;) {
        const auto next = source.get<trim>();
        kept_[{next.base, next.addition}] = next.kept;
      }
    }
    // Each then also stands for the key's later ones.
    for (auto later = kept_.rbegin(); later != kept_.rend() && std::next(later) != kept_.rend(); ++later) {
      auto& [place, kept] = *std::next(later);
      if (place.first != later->first.first) continue;
      kept = {greater(kept.after, later->second.after), lesser(kept.before, later->second.before)};
    }
  }

  /// Null if all of the entry holds.
  [[nodiscard]] const time_range* kept_of(std::uint64_t base, std::uint64_t entry) const {
    const auto next = kept_.upper_bound({base, entry});
    return next != kept_.end() && next->first.first == base ? &next->second : nullptr;
  }

 private:
  std::map<std::pair<std::uint64_t, std::uint64_t>, time_range> kept_;  // By base and addition.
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

class key_ledger : public ledger, public key_observer {  // NOLINT(misc-multiple-inheritance): an interface
 public:
  using ledger::ledger;

  void changed(record_id id) noexcept final { note_change(id); }

  void touched(record_id id) noexcept final {
    note_change(id);
    or_lose([&] { last_push_.at(id) = ++pushes_; });
  }

  void sorting(record_id id) noexcept final {
    note_change(id);
    or_lose([&] { is_long_.has(id) ? note_sorting(id) : needs_base_.add(id); });
  }

  void removed(record_id id, std::size_t count) noexcept final {
    note_change(id);
    if (is_long_.has(id)) slots_[id].events -= static_cast<std::uint32_t>(count);
  }

  void erased(record_id id) noexcept final {
    ++changes;
    or_lose([&] { vacated(id); });
  }

  /// The key is written anew. Keys move only after many more have left, which pays for that.
  void moved(record_id from, record_id to) noexcept final {
    erased(from);
    erased(to);
    if (pushes_ != 0) or_lose([&] { last_push_.at(to) = last_push_.at(from); });
  }

 protected:
  /// Of a long key that has been sorted since it was written.
  struct sorting_note {
    std::uint32_t stored_events = 0;
    ticks stored_before = last_tick;
  };

  /// Makes or updates the note of a long key that is about to be sorted.
  virtual void note_sorting(record_id id) = 0;

  void vacated(record_id id) final {
    changed_.add(id);
    needs_base_.add(id);
    if (is_long_.remove(id)) sorted_.erase(id);
  }

  /// Notes an entry that has been written or loaded, after which `events` of the key's are stored. All that an addition
  /// has beside its events takes the place of what an earlier entry has, so only its `event_bytes` count.
  void note_entry(record_id id, std::uint64_t base, std::size_t events, std::uint64_t event_bytes, std::uint64_t rest) {
    slot& stored = slots_.at(id);
    if (stored.serial != 0 && stored.serial != base) refuse_damaged("a table has a key twice");
    stored.serial = base;
    stored.events = static_cast<std::uint32_t>(events);
    set_bytes(stored, (stored.bytes == 0 ? rest : stored.bytes) + event_bytes);
    if (events >= store_.sizes.long_key) is_long_.add(id);
  }

  void settle_keys(std::size_t id_limit) {
    if (!trims_.empty()) {
      put_all(store_.begin_block(), trims_);
      store_.end_block({.kind = block_kind::trims, .table = number, .count = trims_.size()});
      trims_.clear();
    }
    settle(id_limit);
    last_push_.shrink_to(id_limit);
  }

  bit_set needs_base_;  // What is stored under this number is of no more use.
  bit_set is_long_;
  std::unordered_map<record_id, sorting_note> sorted_;
  std::vector<trim> trims_;
  paged_array<std::uint64_t> last_push_;  // The value of `pushes_` then, which orders the keys by recency.
  std::uint64_t pushes_ = 0;
};

}  // namespace seriate::detail::checkpoint
