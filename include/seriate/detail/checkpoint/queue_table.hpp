// The table of a `reorder_buffer`. event_log.hpp says what its blocks mean.
#pragma once

#include <seriate/detail/checkpoint/event_log.hpp>
#include <seriate/detail/snapshot/containers.hpp>

namespace seriate::detail::checkpoint {

template <class Part, class Event = typename Part::event_type>
class queue_table : public event_log, public queue_observer<Event> {  // NOLINT(misc-multiple-inheritance): an interface
  using format = snapshot::part_format<Part>;

 public:
  using event_log::event_log;

  static std::size_t items_in(const Part& buffer) noexcept { return buffer.size(); }

  void start() { needs_all_ = core_->size() != 0; }

  void added(const Event* event) noexcept final {
    ++changes;
    or_lose([&] {
      if (!needs_all_ && precedes_floor(core_->time_of(*event))) held_ == 0 ? start_anew() : give_up();
      if (needs_all_) return;
      add(*event);
      if (count_event()) bound_waiting();
    });
  }

  void leaving(std::span<const Event> events) noexcept final {
    floor_ = core_->time_of(events.back());
    held_ -= lesser<std::uint64_t>(held_, events.size());
  }

  void write_summary(output_archive& archive, const Part& buffer) {
    held_ = buffer.size();
    transfer_summary(archive);
    format::transfer_progress(archive, buffer);
  }

  void load(input_archive& summary, reader& from, Part& buffer) {
    const block_map& blocks = begin_loading(summary, from);
    format::transfer_progress(summary, buffer);
    const auto progress = buffer.progress();
    for (const auto& [place, each] : blocks) {
      byte_source source = from.read(each);
      read_live(source, [&](auto events) { buffer.restore(events); });
    }
    // Of the events at the floor itself, the first in order have left.
    while (buffer.size() > held_) {
      buffer.flush([](std::span<Event> /*left_before*/) {}, buffer.size() - static_cast<std::size_t>(held_));
    }
    if (buffer.size() != held_) refuse_damaged("a table lacks events");
    buffer.restore(progress);
  }

 protected:
  core_in<Part>* core_ = nullptr;

 private:
  /// After a flush an event may precede one that has left, and the log can't express that.
  [[nodiscard]] bool precedes_floor(ticks time) const noexcept {
    return has_left(time) || (core_in<Part>::breaks_ties && time == floor_);
  }

  /// A block is a row of *runs*: a count, and an archive with so many events.
  void add(const Event& event) {
    // This event may have the address of an earlier one, and Boost would then take it for that one.
    if (open_.facts.count == 0 || archive_->tracks_addresses) begin_run();
    events_->write_one(event);
    std::memcpy(open_.bytes.data() + count_at_, &++in_run_, sizeof in_run_);
    ++open_.facts.count;
    open_.facts.time = greater(open_.facts.time, core_->time_of(event));
  }

  SERIATE_NOINLINE void begin_run() {
    count_at_ = open_.bytes.size();
    in_run_ = 0;
    open_.bytes.extend(sizeof in_run_);
    snapshot::write_heading<Part>(archive_.emplace(open_.bytes));
    events_.emplace(*archive_, format::role);
  }

  void log_all() final {
    core_->for_each_span([&](std::span<const Event> events) {
      for (const Event& event : events) {
        add(event);
        count_event();
      }
    });
  }

  void copy_live(byte_source& source) final {
    read_live(source, [&](auto events) {
      for (const Event& event : events) add(event);
    });
  }

  /// Passes on a block's events that are not before the floor, in ranges.
  void read_live(byte_source& source, auto receive) const {
    const auto is_live = [&](const Event& event) { return !has_left(core_->time_of(event)); };
    while (source.left() != 0) {
      std::uint64_t count = source.get<std::uint32_t>();
      input_archive archive(source);
      snapshot::read_heading<Part>(archive);
      snapshot::item_reader<Event, input_archive> events(archive, format::role);
      while (count != 0) receive(events.read_some(count, is_live));
    }
  }

  // Of the last run in the open block.
  std::optional<output_archive> archive_;
  std::optional<snapshot::item_writer<Event, output_archive>> events_;
  std::size_t count_at_ = 0;
  std::uint32_t in_run_ = 0;
};

template <class... Types>
struct table_for<reorder_buffer<Types...>> {
  using type = queue_table<reorder_buffer<Types...>>;
};

}  // namespace seriate::detail::checkpoint
