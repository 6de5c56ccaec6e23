// The table of a container whose records are written anew whenever they change: a `row_table` or a `timer_wheel`.
#pragma once

#include <seriate/detail/checkpoint/ledger.hpp>
#include <seriate/detail/snapshot/containers.hpp>

namespace seriate::detail::checkpoint {

/// An entry is the record's index, for a timer its serial and deadline, and then the row or the payload.
template <class Part, class Item>
class record_table : public ledger, public record_observer {  // NOLINT(misc-multiple-inheritance): an interface
  using format = snapshot::part_format<Part>;
  using time = typename format::time;
  static constexpr bool is_wheel = !std::is_void_v<time>;

 public:
  using ledger::ledger;

  static std::size_t items_in(const Part& part) noexcept { return part.size(); }

  void start() { changed_.resize(core_->id_limit(), true); }
  void changed(std::uint32_t id) noexcept final { note_change(id); }
  void write_notes() final { settle(core_->id_limit()); }

  void write_summary(output_archive& archive, const Part& part) const {
    snapshot::write_count(archive, "next_entry", next_serial_);
    snapshot::write_count(archive, "size", part.size());
    format::transfer_progress(archive, part);
  }

  void load(input_archive& summary, reader& from, Part& part) {
    const survivors alive = begin_loading(from, snapshot::read_count(summary, "next_entry"));
    const std::uint64_t size = snapshot::read_count(summary, "size");
    format::transfer_progress(summary, part);
    std::uint64_t restored = 0;
    for (const stored_block& each : from.blocks_of(number, block_kind::entries)) {
      enter_file(each.file);
      byte_source source = from.read(each);
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      snapshot::item_reader<Item, input_archive> items(archive, format::role);
      for (; next_serial_ < each.first + each.count; ++next_serial_) {
        const std::size_t before = source.left();
        const auto id = static_cast<std::uint32_t>(get_varint(source));
        const bool is_alive = alive.has(next_serial_);
        if constexpr (is_wheel) {
          const timer_handle handle{get_varint(source), id};
          const auto deadline = snapshot::read<time>(archive, "deadline");
          if (Item& payload = items.read_one(); is_alive) part.restore(handle, deadline, std::move(payload));
        } else if (Item& row = items.read_one(); is_alive) {
          while (part.size() <= id) part.emplace_back();
          part.edit(id) = std::move(row);
        }
        if (!is_alive) continue;
        set_bytes(slots_.at(id) = {next_serial_}, before - source.left());
        ++restored;
      }
      source.finish();
    }
    if (restored != size || part.size() != size) refuse_damaged("a table has a wrong number of entries");
  }

 protected:
  core_in<Part>* core_ = nullptr;

 private:
  void write_entries(byte_buffer& bytes, allowance& left) final {
    output_archive archive(bytes);
    snapshot::write_heading<Part>(archive);
    snapshot::item_writer<Item, output_archive> items(archive, format::role);
    for (; seek_changed(left); changed_.remove(cursor_++)) {
      const auto id = static_cast<std::uint32_t>(cursor_);
      const std::size_t before = bytes.size();
      kill(slots_.at(id));
      if constexpr (is_wheel) {
        core_->visit_timer(id, [&](timer_handle handle, time deadline, const Item& payload) {
          put_varint(bytes, id);
          put_varint(bytes, handle.serial);
          snapshot::write(archive, "deadline", deadline);
          items.write_one(payload);
        });
      } else if (id < core_->id_limit()) {
        put_varint(bytes, id);
        items.write_one(core_->at(id));
      }
      if (bytes.size() != before) set_bytes(slots_[id] = {next_serial_++}, bytes.size() - before);
      left.spend(1, bytes.size() - before);
    }
  }
};

template <class Row, class Allocator>
struct table_for<row_table<Row, Allocator>> {
  using type = record_table<row_table<Row, Allocator>, Row>;
};

template <class Payload, class Time, class Allocator>
struct table_for<timer_wheel<Payload, Time, Allocator>> {
  using type = record_table<timer_wheel<Payload, Time, Allocator>, Payload>;
};

}  // namespace seriate::detail::checkpoint
