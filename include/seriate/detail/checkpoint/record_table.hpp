// The table of a container whose records are written anew whenever they change: a `row_table` or a `timer_wheel`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <seriate/detail/checkpoint/ledger.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>

namespace seriate::detail::checkpoint {

/// What the tables of numbered records share.
template <class Core, class Observer>
class ledger_table : public observing_table<Core, Observer> {
 public:
  ledger_table(store& files, std::uint64_t number) noexcept
      : observing_table<Core, Observer>(files, number), ledger_(files, number) {
    this->share_notes(ledger_.changed.words(), this->changes_);
  }

  [[nodiscard]] std::uint64_t live_bytes() const noexcept final { return ledger_.live_bytes(); }
  [[nodiscard]] std::uint64_t live_bytes_in(std::uint64_t file) const noexcept final {
    return ledger_.live_bytes_in(file);
  }
  void vacate(std::uint64_t end) final { ledger_.vacate(end); }

  SERIATE_INLINE void changed(std::uint32_t id) noexcept final {
    ++this->changes_;
    this->or_lose([&] { ledger_.changed.add(id); });
  }

 protected:
  /// Has `fill(archive)` write the heading of a block, and then its entries. A block with none is dropped.
  template <class Part>
  void write_block(std::uint64_t time, auto fill) {
    byte_buffer& bytes = this->store_.begin_block();
    const std::size_t start = bytes.size();
    const std::uint64_t first = ledger_.next_serial();
    ledger_.enter_file(this->store_.block_file());
    output_archive archive(bytes);
    snapshot::write_heading<Part>(archive);
    fill(archive);
    if (ledger_.next_serial() == first) {
      bytes.cut_to(start);
      return;
    }
    this->store_.end_block({.kind = block_kind::entries,
                            .table = this->number(),
                            .count = ledger_.next_serial() - first,
                            .first = first,
                            .time = time});
  }

  ledger ledger_;
};

/// `Records` says how to store those of one kind of `Part`.
template <class Part, class Records>
class record_table final : public ledger_table<core_in<Part>, record_observer> {
  using base = ledger_table<core_in<Part>, record_observer>;
  using item = typename Records::item;
  using base::core_;
  using base::ledger_;

 public:
  using base::base;

  static std::size_t items_in(const Part& part) noexcept { return part.size(); }

  void start(Part& part) {
    ledger_.changed.add_all_below(checkpoint::core_of(part).id_limit());
    this->observe(checkpoint::core_of(part));
  }

  bool write_changes(allowance& left) override {
    const auto on_vacated = [&](std::uint32_t id) { ledger_.changed.add(id); };
    return ledger_.write_changes(left, on_vacated, [&] {
      this->template write_block<Part>(0, [&](output_archive& archive) { write_entries(archive, left); });
    });
  }

  void write_notes() override {
    ledger_.write_deaths();
    ledger_.tidy(core_->id_limit());
  }

  void write_summary(output_archive& archive, const Part& part) const {
    snapshot::write(archive, "next_entry", ledger_.next_serial());
    snapshot::write(archive, "size", std::uint64_t{part.size()});
    Records::write_summary(archive, part);
  }

  void load(input_archive& summary, std::uint32_t /*version*/, reader& from, Part& part) {
    const auto next_serial = snapshot::read<std::uint64_t>(summary, "next_entry");
    const auto size = snapshot::read<std::uint64_t>(summary, "size");
    Records::read_summary(summary, part);
    std::uint64_t restored = 0;
    ledger_.load(from, next_serial, [&](memory_source& source, const block& entries, auto is_alive) {
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      snapshot::item_reader<item, input_archive> items(archive, Records::role);
      for (std::uint64_t count = entries.count; count > 0; --count, items.clear()) {
        const std::uint64_t serial = ledger_.take_serial();
        const std::size_t before = archive.source().left();
        const auto id = static_cast<std::uint32_t>(archive.source().get_number());
        const auto fields = Records::read_fields(archive);
        item& value = items.append(1).front();
        if (!is_alive(serial)) continue;
        Records::restore(part, id, fields, std::move(value));
        ledger_.set_bytes(ledger_.by_id.at(id) = {serial}, before - archive.source().left());
        ++restored;
      }
      archive.finish();
    });
    if (restored != size || part.size() != size) refuse_damaged("a table has a wrong number of entries");
    this->observe(checkpoint::core_of(part));
  }

 private:
  void write_entries(output_archive& archive, allowance& left) {
    snapshot::item_writer<item, output_archive> items(archive, Records::role);
    byte_buffer& bytes = *archive.sink().bytes;
    const auto prefetch = [&](std::uint32_t id, bool is_near) {
      if (!is_near) Records::prefetch(*core_, id);
    };
    ledger_.for_each_changed(left, this->laps, prefetch, [&](std::uint32_t id) {
      const std::size_t before = bytes.size();
      slot& stored = ledger_.by_id.at(id);
      ledger_.kill(stored);
      Records::visit(*core_, id, [&](const auto& fields, const item& value) {
        bytes.put_number(id);
        Records::write_fields(archive, fields);
        items.write_one(value);
        stored.serial = ledger_.take_serial();
        ledger_.set_bytes(stored, bytes.size() - before);
      });
      bytes.prefetch_beyond(before);
      left.spend(1, bytes.size() - before);
      return true;
    });
  }
};

}  // namespace seriate::detail::checkpoint
