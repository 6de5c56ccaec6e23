// The table of a buffer with keys. keyed_format.hpp says what its entries mean.
//
// While events are only appended to a key, those that need writing are its last. Sorting mixes them with the others. A
// short key is then simply written anew. For a long one the table notes the earliest time among the unwritten events:
// everything before that time is stored already.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/keyed_format.hpp>
#include <seriate/detail/checkpoint/record_table.hpp>

namespace seriate::detail::checkpoint {

template <class Part>
class keyed_table final : public ledger_table<core_in<Part>, key_observer> {
  using core_type = core_in<Part>;
  using base = ledger_table<core_type, key_observer>;
  using key_type = typename Part::key_type;
  using event_type = typename Part::event_type;
  using extras = key_extras<typename core_type::contents_type>;
  using base::core_;
  using base::ledger_;
  using base::store_;

  static constexpr bool keeps_recency = requires(core_type& core) { core.table().recency().oldest(); };

 public:
  using base::base;

  static std::size_t items_in(const Part& buffer) noexcept { return buffer.size() + buffer.key_count(); }

  void start(Part& buffer) {
    core_type& core = checkpoint::core_of(buffer);
    ledger_.changed.add_all_below(core.table().records().limit());
    if constexpr (keeps_recency) core.table().for_each_id([&](record_id id) { last_push_.at(id) = ++pushes_; });
    this->observe(core);
  }

  void touched(record_id id) noexcept override {
    this->changed(id);
    this->or_lose([&] { last_push_.at(id) = ++pushes_; });
  }

  void sorting(record_id id) noexcept override {
    this->changed(id);
    this->or_lose([&] { is_long_.has(id) ? note_sorting(id) : needs_base_.add(id); });
  }

  void removed(record_id id, std::size_t count) noexcept override {
    this->changed(id);
    if (is_long_.has(id)) ledger_.by_id.at(id).events -= static_cast<std::uint32_t>(count);
  }

  void erased(record_id id) noexcept override {
    this->changed(id);
    this->or_lose([&] { forget_entries(id); });
  }

  /// The two numbers change places, so the key need not be written again.
  void moved(record_id from, record_id to) noexcept override {
    ++this->changes_;
    this->or_lose([&] {
      for (bit_set* marks : {&ledger_.changed, &needs_base_, &is_long_}) marks->exchange(from, to);
      std::swap(ledger_.by_id.at(from), ledger_.by_id.at(to));
      if constexpr (keeps_recency) last_push_.at(to) = last_push_.at(from);
      if (auto note = sorted_.extract(from)) {
        note.key() = to;
        sorted_.insert(std::move(note));
      }
      if (ledger_.must_move(ledger_.by_id.at(to))) vacated(to);
    });
  }

  bool write_changes(allowance& left) override {
    const auto write_block = [&] {
      this->template write_block<Part>(clock(*core_), [&](output_archive& archive) { write_entries(archive, left); });
    };
    return ledger_.write_changes(left, [&](record_id id) { vacated(id); }, write_block);
  }

  void write_notes() override {
    if (!trims_.empty()) {
      store_.begin_block().put_all(std::span(trims_));
      store_.end_block({.kind = block_kind::trims, .table = this->number(), .count = trims_.size()});
      trims_.clear();
    }
    ledger_.write_deaths();
    ledger_.tidy(core_->table().records().limit());
    last_push_.shrink_to(core_->table().records().limit());
  }

  void write_summary(output_archive& archive, const Part& buffer) const {
    snapshot::write(archive, "next_entry", ledger_.next_serial());
    snapshot::write(archive, "keys", std::uint64_t{buffer.key_count()});
    snapshot::write(archive, "events", std::uint64_t{buffer.size()});
    snapshot::write(archive, "pushes", pushes_);
    snapshot::write(archive, "clock", clock(*core_));
    snapshot::write_keyed_progress(archive, buffer.progress());
  }

  void load(input_archive& summary, std::uint32_t /*version*/, reader& from, Part& buffer) {
    core_type& core = checkpoint::core_of(buffer);
    const auto next_serial = snapshot::read<std::uint64_t>(summary, "next_entry");
    const auto keys = snapshot::read<std::uint64_t>(summary, "keys");
    const auto events = snapshot::read<std::uint64_t>(summary, "events");
    pushes_ = snapshot::read<std::uint64_t>(summary, "pushes");
    clock_offset_ = snapshot::read<ticks>(summary, "clock") - clock(core);
    core.restore(snapshot::read_keyed_progress<typename Part::time_type>(summary));

    const trim_index trims(from, this->number());
    ledger_.load(from, next_serial, [&](memory_source& source, const block& entries, auto is_alive) {
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      key_reader<Part, core_type> keys_in(archive, core, trims, clock(core) - entries.time);
      const auto on_restored = [&](record_id id, const auto& piece, std::size_t count) {
        note_restored(id, piece, count);
      };
      for (std::uint64_t count = entries.count; count > 0; --count)
        keys_in.read_entry(ledger_.take_serial(), is_alive, on_restored);
      keys_in.restore_group(on_restored);
      archive.finish();
    });
    if (buffer.key_count() != keys || buffer.size() != events) refuse_damaged("a table has a wrong number of events");
    if constexpr (keeps_recency) restore_recency(core.table());
    this->observe(core);
  }

 private:
  /// Of a long key that has been sorted since it was written.
  struct sorting_note {
    std::uint32_t stored_events;
    ticks stored_before = last_tick;
  };

  struct entry_writer {
    output_archive& archive;
    snapshot::item_writer<key_type, output_archive> keys{archive, "keys"};
    snapshot::item_writer<event_type, output_archive> events{archive, "events"};
    typename extras::writer rest{archive};
    byte_buffer& bytes = *archive.sink().bytes;
  };

  /// Processing time, on a scale that goes on through restarts.
  ticks clock([[maybe_unused]] const core_type& core) const noexcept {
    if constexpr (requires { core.table().arrivals().now(); }) return core.table().arrivals().now() + clock_offset_;
    return clock_offset_;
  }

  static ticks time_of(const core_type& core, const event_type& event) { return core.table().settings().order(event); }

  auto events_of(record_id id) const { return core_->table().contents().events_of(core_->table().records()[id]); }

  SERIATE_INLINE void forget_entries(record_id id) {
    needs_base_.add(id);
    if (is_long_.remove(id)) sorted_.erase(id);
  }

  void vacated(record_id id) {
    ledger_.changed.add(id);
    forget_entries(id);
  }

  SERIATE_NOINLINE void note_sorting(record_id id) {
    slot& stored = ledger_.by_id.at(id);
    const auto events = events_of(id);
    const std::size_t unwritten = events.size() - stored.events;
    if (unwritten > events.tail().size()) {
      forget_entries(id);
      return;
    }
    sorting_note& note = sorted_.try_emplace(id, sorting_note{stored.events}).first->second;
    for (const event_type& event : events.tail().last(unwritten)) {
      note.stored_before = lesser(note.stored_before, time_of(*core_, event));
    }
    stored.events = static_cast<std::uint32_t>(events.size());
  }

  void write_entries(output_archive& archive, allowance& left) {
    entry_writer entry{archive};
    snapshot::write(archive, "recency", std::uint8_t{keeps_recency});
    const auto& records = core_->table().records();
    const auto prefetch = [&](record_id id, bool is_near) SERIATE_INLINE_LAMBDA {
      if (id >= records.limit()) return;
      is_near ? core_->table().contents().prefetch_events(records[id]) : records[id].prefetch_self();
      if (!is_near) detail::prefetch(ledger_.by_id.find(id));
    };
    ledger_.for_each_changed(left, this->laps, prefetch, [&](record_id id) SERIATE_INLINE_LAMBDA {
      slot& stored = ledger_.by_id.at(id);
      if (needs_base_.remove(id)) ledger_.kill(stored);
      const std::size_t start = entry.bytes.size();
      std::size_t items = 1;
      bool is_done = true;
      if (id < records.limit() && records[id].is_held()) {
        core_->visit_key(id, [&](const key_type& key, const auto& events, const auto&... rest) SERIATE_INLINE_LAMBDA {
          items += write_key(entry, id, stored, key, events, rest...);
          is_done = stored.events == events.size();
        });
      }
      entry.bytes.prefetch_beyond(start);
      left.spend(items, entry.bytes.size() - start);
      return is_done;
    });
  }

  /// Writes one entry, with some or all of the events that need it. Returns how many events it has looked at.
  SERIATE_INLINE std::size_t write_key(entry_writer& entry, record_id id, slot& stored, const key_type& key,
                                       const auto& events, const auto&... rest) {
    if (!sorted_.empty() && is_long_.has(id)) [[unlikely]] {
      if (write_sorted(entry, id, stored, key, events, rest...)) return events.size();
    }
    std::size_t count = events.size() - stored.events;
    if (count <= events.tail().size()) [[likely]] {
      const std::size_t usual = store_.sizes().block_bytes / 4 / sizeof(event_type) + 1;
      const auto unwritten = events.tail().last(count);
      count = lesser(count, snapshot::bitwise<event_type> ? usual : lesser<std::size_t>(usual, 256));
      write_entry(entry, id, stored, key, count, [&] { entry.events.write_all(unwritten.first(count)); }, rest...);
    } else {
      const auto unwritten = std::ranges::subrange(std::ranges::next(events.begin(), stored.events), events.end());
      write_entry(entry, id, stored, key, count, [&] { entry.events.write_all(unwritten); }, rest...);
    }
    stored.events += static_cast<std::uint32_t>(count);
    if (stored.events >= store_.sizes().long_key) is_long_.add(id);
    return count;
  }

  /// Writes a trim and an addition if the key has been sorted. If too little would be kept, it leaves it with no entry.
  SERIATE_NOINLINE bool write_sorted(entry_writer& entry, record_id id, slot& stored, const key_type& key,
                                     const auto& events, const auto&... rest) {
    const auto found = sorted_.extract(id);
    if (!found) return false;
    // Of the events with the oldest time, some may have left.
    time_range kept{.after = last_tick, .before = found.mapped().stored_before};
    const auto older = events | std::views::take(stored.events);
    for (const event_type& event : older) kept.after = lesser(kept.after, time_of(*core_, event));
    std::size_t kept_count = 0;
    for (const event_type& event : older) kept_count += kept.has(time_of(*core_, event)) ? 1U : 0U;
    if (kept_count <= events.size() / 4) {
      is_long_.remove(id);
      ledger_.kill(stored);
      return false;
    }
    trims_.push_back({stored.serial, ledger_.next_serial(), kept});
    ledger_.set_bytes(stored, std::uint64_t{stored.bytes} * kept_count / found.mapped().stored_events);
    const auto write_events = [&] {
      std::size_t position = 0;
      for (const event_type& event : events) {
        if (position++ >= stored.events || !kept.has(time_of(*core_, event))) entry.events.write_one(event);
      }
    };
    write_entry(entry, id, stored, key, events.size() - kept_count, write_events, rest...);
    stored.events = static_cast<std::uint32_t>(events.size());
    return true;
  }

  SERIATE_INLINE void write_entry(entry_writer& entry, [[maybe_unused]] record_id id, slot& stored, const key_type& key,
                                  std::size_t count, auto write_events, const key_state& marks, const auto&... more) {
    const std::uint64_t serial = ledger_.take_serial();
    const bool is_base = stored.serial == 0;
    if (is_base) stored.serial = serial;
    const std::size_t start = entry.bytes.size();
    entry.bytes.put_number(serial - stored.serial);
    if constexpr (keeps_recency) entry.bytes.put_number(last_push_.at(id));
    entry.keys.write_one(key);
    snapshot::write_key_state(entry.archive, marks);
    entry.bytes.put_number(count);
    const std::size_t events_start = entry.bytes.size();
    write_events();
    const std::size_t event_bytes = entry.bytes.size() - events_start;
    entry.rest.write(more...);
    // All that an addition has beside its events takes the place of what an earlier entry has.
    ledger_.set_bytes(stored, is_base ? entry.bytes.size() - start : std::uint64_t{stored.bytes} + event_bytes);
  }

  SERIATE_INLINE void note_restored(record_id id, const auto& piece, std::size_t events) {
    slot& stored = ledger_.by_id.at(id);
    if (stored.serial != 0 && stored.serial != piece.base) refuse_damaged("a table has a key twice");
    const std::uint64_t before = stored.serial == 0 ? piece.other_bytes : stored.bytes;
    stored.serial = piece.base;
    stored.events += static_cast<std::uint32_t>(events);
    ledger_.set_bytes(stored, before + piece.event_bytes);
    if (stored.events >= store_.sizes().long_key) is_long_.add(id);
    if constexpr (keeps_recency) last_push_.at(id) = piece.last_push;
  }

  void restore_recency(auto& keys) {
    std::vector<std::pair<std::uint64_t, record_id>> order;
    order.reserve(keys.key_count());
    keys.records().for_each([&](record_id id) { order.emplace_back(last_push_.at(id), id); });
    std::ranges::sort(order);
    for (const auto& [last_push, id] : order) {
      keys.recency().reserve();
      keys.recency().touch(id, keys.contents().size(keys.records()[id]));
    }
  }

  bit_set needs_base_;  // What is stored under this number is of no more use.
  bit_set is_long_;
  std::unordered_map<record_id, sorting_note> sorted_;
  std::vector<trim> trims_;
  paged_array<std::uint64_t> last_push_;  // The value of `pushes_` then, which orders the keys by recency.
  std::uint64_t pushes_ = 0;
  ticks clock_offset_ = 0;
};

/// `core_access::of` can't be asked whether it applies, so this first asks for a type that only a buffer with keys has.
template <class Part>
concept keyed_buffer = snapshot::library_part<Part> && requires {
  typename Part::eviction_type;
  typename Part::lookup_type;
};

template <keyed_buffer Part>
struct table_for<Part> {
  using type = keyed_table<Part>;
};

}  // namespace seriate::detail::checkpoint
