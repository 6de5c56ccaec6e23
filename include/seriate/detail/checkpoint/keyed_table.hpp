// The table of a `session_buffer` or a `fold_buffer`. key_ledger.hpp says what its entries mean.
#pragma once

#include <seriate/detail/checkpoint/key_ledger.hpp>

namespace seriate::detail::checkpoint {

template <class Part>
class keyed_table : public key_ledger {
  using format = snapshot::part_format<Part>;
  using key_writer = typename format::template key_writer<output_archive>;
  using key_reader = typename format::template key_reader<input_archive>;
  using event_type = typename Part::event_type;

  static constexpr bool keeps_recency = requires(core_in<Part>& core) { core.table().recency().oldest(); };

 public:
  using key_ledger::key_ledger;

  static std::size_t items_in(const Part& buffer) noexcept { return buffer.size() + buffer.key_count(); }

  void start() {
    changed_.resize(keys().records().limit(), true);
    if constexpr (keeps_recency) keys().for_each_id([&](record_id id) { last_push_.at(id) = ++pushes_; });
  }

  void write_notes() final { settle_keys(keys().records().limit()); }

  void write_summary(output_archive& archive, const Part& buffer) const {
    snapshot::write_count(archive, "next_entry", next_serial_);
    snapshot::write_count(archive, "keys", buffer.key_count());
    snapshot::write_count(archive, "events", buffer.size());
    snapshot::write_count(archive, "pushes", pushes_);
    snapshot::write_count(archive, "clock", clock());
    format::transfer_progress(archive, buffer);
  }

  void load(input_archive& summary, reader& from, Part& buffer) {
    const survivors alive = begin_loading(from, snapshot::read_count(summary, "next_entry"));
    const std::uint64_t key_count = snapshot::read_count(summary, "keys");
    const std::uint64_t size = snapshot::read_count(summary, "events");
    pushes_ = snapshot::read_count(summary, "pushes");
    clock_offset_ = snapshot::read_count(summary, "clock") - clock();
    format::transfer_progress(summary, buffer);

    const trim_index trims(from, number);
    for (const stored_block& each : from.blocks_of(number, block_kind::entries)) {
      enter_file(each.file);
      byte_source source = from.read(each);
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      key_reader in{archive};
      const bool has_recency = snapshot::read<std::uint8_t>(archive, "recency") != 0;
      for (; next_serial_ < each.first + each.count; ++next_serial_) {
        read_entry(in, source, alive, trims, has_recency, clock() - each.time);
      }
      source.finish();
    }
    if (buffer.key_count() != key_count || buffer.size() != size)
      refuse_damaged("a table has a wrong number of events");
    if constexpr (keeps_recency) restore_recency();
  }

 protected:
  core_in<Part>* core_ = nullptr;

 private:
  auto& keys() const noexcept { return core_->table(); }
  ticks time_of(const event_type& event) const { return keys().settings().order(event); }

  /// Processing time, on a scale that goes on through restarts.
  [[nodiscard]] ticks clock() const noexcept final {
    if constexpr (requires { keys().arrivals().now(); }) return keys().arrivals().now() + clock_offset_;
    return clock_offset_;
  }

  void note_sorting(record_id id) final {
    slot& stored = slots_[id];
    const auto events = keys().contents().events_of(keys().records()[id]);
    const std::size_t unwritten = events.size() - stored.events;
    if (unwritten > events.tail().size()) return vacated(id);
    sorting_note& note = sorted_.try_emplace(id, sorting_note{stored.events}).first->second;
    for (const event_type& event : events.tail().last(unwritten)) {
      note.stored_before = lesser(note.stored_before, time_of(event));
    }
    stored.events = static_cast<std::uint32_t>(events.size());
  }

  void write_entries(byte_buffer& bytes, allowance& left) final {
    output_archive archive(bytes);
    snapshot::write_heading<Part>(archive);
    key_writer out{archive};
    snapshot::write(archive, "recency", std::uint8_t{keeps_recency});
    const auto& records = keys().records();
    while (seek_changed(left)) {
      const auto id = static_cast<record_id>(cursor_);
      if (const std::size_t soon = changed_.find_next(cursor_ + 8); soon < records.limit()) {
        keys().contents().prefetch_events(records[static_cast<record_id>(soon)]);
      }
      slot& stored = slots_.at(id);
      if (needs_base_.remove(id)) kill(stored);
      const std::size_t start = bytes.size();
      std::size_t items = 1;
      bool is_done = true;
      if (id < records.limit() && records[id].is_held()) {
        core_->visit_key(id, [&](const auto& key, const auto& events, const auto&... rest) {
          items += write_entry(out, bytes, id, key, events, rest...);
          is_done = stored.events == events.size();
        });
      }
      left.spend(items, bytes.size() - start);
      if (is_done) changed_.remove(cursor_++);
    }
  }

  /// What still holds of a key's earlier entries.
  struct trimming {
    time_range kept;
    std::size_t count = 0;
  };

  /// Notes a trim if the key has been sorted. If too little would be kept, it leaves the key with no entry instead.
  SERIATE_NOINLINE std::optional<trimming> trim_if_sorted(record_id id, const auto& events) {
    const auto note = sorted_.extract(id);
    if (!note) return std::nullopt;
    slot& stored = slots_[id];
    // Of the events with the oldest time, some may have left.
    trimming made{.kept = {.after = last_tick, .before = note.mapped().stored_before}};
    const auto older = events | std::views::take(stored.events);
    for (const event_type& event : older) made.kept.after = lesser(made.kept.after, time_of(event));
    for (const event_type& event : older) made.count += made.kept.has(time_of(event)) ? 1U : 0U;
    if (made.count <= events.size() / 4) {
      is_long_.remove(id);
      kill(stored);
      return std::nullopt;
    }
    trims_.push_back({stored.serial, next_serial_, made.kept});
    set_bytes(stored, std::uint64_t{stored.bytes} * made.count / note.mapped().stored_events);
    return made;
  }

  /// Writes one entry, with some or all of the events that need it. Returns how many events it has looked at.
  std::size_t write_entry(key_writer& out, byte_buffer& bytes, record_id id, const auto& key, const auto& events,
                          const key_state& marks, const auto&... session) {
    const auto trimmed = is_long_.has(id) ? trim_if_sorted(id, events) : std::nullopt;
    const slot& stored = slots_[id];
    const std::size_t unwritten = events.size() - (trimmed ? trimmed->count : stored.events);
    // Events that were only appended can be written in pieces, so that one long key makes no long step.
    const bool were_appended = !trimmed && unwritten <= events.tail().size();
    const std::size_t usual = store_.sizes.block_bytes / 4 / sizeof(event_type) + 1;
    const std::size_t piece = snapshot::bitwise<event_type> ? usual : lesser<std::size_t>(usual, 256);
    const std::size_t count = were_appended ? lesser(unwritten, piece) : unwritten;

    const std::size_t start = bytes.size();
    const std::uint64_t base = stored.serial == 0 ? next_serial_ : stored.serial;
    put_varint(bytes, next_serial_++ - base);
    if constexpr (keeps_recency) put_varint(bytes, last_push_.at(id));
    out.keys.write_one(key);
    snapshot::transfer_key_state(out.archive, marks);
    put_varint(bytes, count);
    const std::size_t events_start = bytes.size();
    if (were_appended) {
      out.events.write_all(events.tail().last(unwritten).first(count));
    } else {
      for (std::size_t place = 0; const event_type& event : events) {
        if (place++ >= stored.events || (trimmed && !trimmed->kept.has(time_of(event)))) out.events.write_one(event);
      }
    }
    const std::size_t event_bytes = bytes.size() - events_start;
    out.write_session(session...);
    note_entry(id, base, events.size() - (unwritten - count), event_bytes, bytes.size() - start - event_bytes);
    return trimmed ? events.size() : count;
  }

  /// Restores what is alive of the entry `next_serial_`. `passed` is the processing time since it was written.
  void read_entry(key_reader& in, byte_source& source, const survivors& alive, const trim_index& trims,
                  bool has_recency, ticks passed) {
    const std::size_t start = source.left();
    const std::uint64_t base = next_serial_ - get_varint(source);
    const std::uint64_t last_push = has_recency ? get_varint(source) : 0;
    const auto& key = in.keys.read_one();
    key_state marks = snapshot::transfer_key_state(in.archive, {});
    add_to_ages(marks, passed);
    const std::uint64_t count = get_varint(source);

    const bool is_alive = base <= next_serial_ && alive.has(base);
    const time_range* const kept = trims.kept_of(base, next_serial_);
    const std::size_t before_events = source.left();
    std::size_t after_events = before_events;
    const auto keep = [&](const event_type& event) {
      after_events = source.left();
      return is_alive && (kept == nullptr || kept->has(time_of(event)));
    };
    record_id id = no_record;
    std::size_t restored = 0;
    in.read_contents(count, keep, [&](auto events, auto... session) {
      restored += events.size();
      if (is_alive) id = core_->restore_key(key, events, marks, std::move(session)...);
    });
    if (id == no_record) return;
    const std::uint64_t all_bytes = before_events - after_events;
    const std::uint64_t kept_bytes = restored == count ? all_bytes : all_bytes * restored / count;
    note_entry(id, base, slots_.at(id).events + restored, kept_bytes, start - source.left() - all_bytes);
    if constexpr (keeps_recency) last_push_.at(id) = last_push;
  }

  void restore_recency() {
    std::vector<std::pair<std::uint64_t, record_id>> order;
    keys().records().for_each([&](record_id id) { order.emplace_back(last_push_.at(id), id); });
    std::ranges::sort(order);
    for (const auto& [last_push, id] : order) {
      keys().recency().reserve();
      keys().recency().touch(id, keys().contents().size(keys().records()[id]));
    }
  }

  ticks clock_offset_ = 0;
};

template <class Part>
  requires requires { snapshot::part_format<Part>::folds; }
struct table_for<Part> {
  using type = keyed_table<Part>;
};

}  // namespace seriate::detail::checkpoint
