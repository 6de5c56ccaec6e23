// The block in which one key's events lie, and how it grows, moves and is packed.
//
//     block   | delivered | sorted        | as they arrived | room |
//                         ^ begin         ^ sorted          ^ end
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <seriate/detail/events/block_sizer.hpp>
#include <seriate/detail/memory/block_heap.hpp>
#include <seriate/detail/memory/fifo.hpp>
#include <seriate/detail/sort/event_sorter.hpp>

namespace seriate::detail {

template <class Event>
struct event_run {
  std::span<Event> events() const noexcept { return {block + begin, block + end}; }
  std::size_t capacity() const noexcept { return size_class == 0 ? end : capacity_of_class[size_class]; }

  SERIATE_INLINE void prefetch_end() const noexcept {
    detail::prefetch_bytes<lesser<std::size_t>(sizeof(Event), 256)>(block, end * sizeof(Event));
  }

  /// The first events. The rest are left to the sorter, if it is told to `expect` them.
  SERIATE_INLINE void prefetch_events() const noexcept {
    constexpr std::size_t most = 1536;
    constexpr auto first = lesser<std::size_t>(8 * sizeof(Event), most);
    detail::prefetch_bytes<first>(block, begin * sizeof(Event));
    if (end <= first / sizeof(Event)) return;
    const auto bytes = lesser<std::size_t>((end - begin) * sizeof(Event), most);
    for (std::size_t at = first; at < bytes; at += 512) detail::prefetch_bytes<512>(block, begin * sizeof(Event) + at);
  }

  Event* block = nullptr;
  std::uint32_t begin = 0;
  std::uint32_t sorted = 0;
  std::uint32_t end = 0;
  segment_id segment : segment_id_bits = 0;
  bool has_backlog : 1 = false;     // More events lie in a `backlog`. The sorted ones here came out of it.
  bool had_stragglers : 1 = false;  // Its owner's, which has no room of its own for it.
  std::uint8_t size_class = 0;

 protected:
  event_run() = default;  // It is a base, so that a record can use the padding at its end.
};

/// Whatever throws here leaves every event held, and equal times in their order.
template <class Event, class Order, class Allocator>
class event_blocks : pinned {
  using run_type = event_run<Event>;
  using sorter_type = event_sorter<Event, Order, Allocator>;

 public:
  event_blocks(const Allocator& allocator, const Order& order)
      : allocator_(allocator), heap_(allocator), sorter_(order, allocator), desk_(allocator) {}

  block_heap<Event, Allocator>& heap() noexcept { return heap_; }
  const block_heap<Event, Allocator>& heap() const noexcept { return heap_; }

  block_sizer<Event>& sizer() noexcept { return sizer_; }

  /// While it is thrifty, blocks grow by a third at most. Otherwise they grow as the sizer says.
  bool is_thrifty() const noexcept { return is_thrifty_; }
  void set_thrifty(bool thrifty) noexcept { is_thrifty_ = thrifty; }

  /// How many packed blocks have had to grow since the last such question.
  std::size_t take_regrowths() noexcept { return std::exchange(regrowths_, 0); }

  /// Gives a new run a block with its first event.
  template <class Source>
  SERIATE_INLINE const Event& open(run_type& run, unsigned size_class, bool is_young, Source&& event) {
    const block<Event> fresh = is_young ? heap_.acquire_young(size_class) : heap_.acquire_loose(size_class);
    scope_exit undo([&] { heap_.release(fresh, size_class, capacity_of_class[size_class]); });
    detail::construct(allocator_, fresh.events, std::forward<Source>(event));
    undo.dismiss();
    start(run, fresh, size_class, 0, 1);
    return *fresh.events;
  }

  /// Gives a new run a packed block for `count` events, which `fill` then supplies.
  void open_for(run_type& run, std::size_t count) {
    static_cast<void>(size_class_for(count));  // It refuses too many.
    start(run, heap_.acquire_packed(count), 0, static_cast<std::uint32_t>(count), static_cast<std::uint32_t>(count));
  }

  void fill(run_type& run, auto&& events) {
    Event* next = run.block;
    scope_exit undo([&] { std::destroy(run.block, next); });
    for (Event& event : events) detail::construct(allocator_, next, std::move(event)), ++next;
    undo.dismiss();
    run.begin = run.sorted = 0;
  }

  SERIATE_INLINE void close(run_type& run) noexcept {
    std::destroy(run.block + run.begin, run.block + run.end);
    release(run);
  }

  template <class Source>
  SERIATE_INLINE const Event& append(run_type& run, Source&& event) {
    make_room(run);
    const std::uint32_t end = run.end;
    Event* place = run.block + end;
    detail::construct(allocator_, place, std::forward<Source>(event));
    run.end = end + 1;
    detail::prefetch(place, sizeof(Event) + cache_line);
    return *place;
  }

  SERIATE_INLINE void make_room(run_type& run) {
    if (run.end >= capacity_of_class[run.size_class]) [[unlikely]] {
      move_to_fit(run);
    }
  }

  /// Moves the events to the start of a block with room for more, which may be the one that they are in.
  SERIATE_NOINLINE void move_to_fit(run_type& run) {
    const std::size_t count = run.end - run.begin;
    // A key whose oldest events leave uses up its room again and again, though it does not grow.
    if (run.size_class != 0 && run.begin > count / 8 && run.begin <= count + 2) return slide(run);
    const std::size_t usual = run.begin == 0 ? sizer_.room_after(count) : count + 1 + count / 6;
    const std::size_t roomy = is_thrifty_ ? lesser(usual, count + 1 + count / 3) : usual;
    const unsigned wanted = size_class_for(greater(count + 1, lesser(roomy, most_events_in_a_block)));
    const unsigned size_class = heap_.class_like(wanted, wanted);
    const block<Event> larger = heap_.acquire_loose(size_class);
    regrowths_ += run.size_class == 0;
    move(run, larger, size_class);
  }

  /// After some of its events have left, a run that uses no more than half of its block gets a smaller one.
  SERIATE_INLINE void trim(run_type& run) {
    const std::size_t count = run.end - run.begin;
    if (count != 0 && 2 * count <= run.capacity() && (run.capacity() - count) * sizeof(Event) >= cache_line) refit(run);
  }

  /// Moves the events to the smallest loose block that holds them.
  void refit(run_type& run) {
    const unsigned size_class = size_class_for(greater(run.end - run.begin, std::uint32_t{1}));
    move(run, heap_.acquire_loose(size_class), size_class);
  }

  /// Moves the events, of which there are some, to the log.
  SERIATE_INLINE void pack(run_type& run) { move(run, heap_.acquire_packed(run.end - run.begin), 0); }

  /// Sorts the events into another block, which the last key to leave has likely just warmed.
  SERIATE_INLINE void sort_all(run_type& run) {
    const unsigned size_class = run.size_class != 0 ? run.size_class : size_class_for(run.end - run.begin);
    const block<Event> fresh = heap_.acquire_loose(size_class);
    scope_exit undo([this, fresh, size_class] { heap_.release(fresh, size_class, capacity_of_class[size_class]); });
    sorter_.sort(run.events(), fresh.events);
    undo.dismiss();
    replace_block(run, fresh, size_class);
    run.sorted = run.end;
  }

  /// Most keys leave whole as soon as they are sorted. So those of a key that has never been are sorted to a desk,
  /// which stands in for its block until `leave_desk`. Returns the block, or null if the run is not of that kind.
  SERIATE_INLINE Event* sort_to_desk(run_type& run) {
    if (run.sorted != 0 || run.has_backlog || run.end > most_on_desk) return nullptr;
    Event* const desk = desk_.make_room(run.end);
    sorter_.sort({run.block, run.end}, desk);
    run.sorted = run.end;
    return std::exchange(run.block, desk);
  }

  SERIATE_INLINE static void leave_desk(run_type& run, Event* block) noexcept {
    if (run.begin != run.end) detail::relocate(run.block + run.begin, run.end - run.begin, block + run.begin);
    run.block = block;
  }

  /// Sorts the events from position `from` on, among themselves.
  void sort_from(run_type& run, std::uint32_t from) {
    if (const std::span<Event> tail(run.block + from, run.block + run.end); tail.size() > 1) {
      const unsigned size_class = size_class_for(tail.size());
      const block<Event> scratch = heap_.acquire_loose(size_class);
      const scope_exit afterwards([&] { heap_.release(scratch, size_class, capacity_of_class[size_class]); });
      sorter_.sort(tail, scratch.events);
      detail::relocate(scratch.events, tail.size(), tail.data());
    }
    run.sorted = run.end;
  }

  /// Comes before `run` is sorted. `following()` is the run that will likely be next, and may have been closed.
  SERIATE_INLINE void expect_after(const run_type& run, auto following) noexcept {
    if (run.end > sorter_type::handful) sorter_.expect(following().events());
  }

  void sort_out(std::span<Event> events, Event* out) { sorter_.sort(events, out); }

 private:
  static constexpr std::size_t most_on_desk = (std::size_t{40} << 10) / sizeof(Event);

  SERIATE_INLINE static void start(run_type& run, block<Event> fresh, unsigned size_class, std::uint32_t begin,
                                   std::uint32_t end) noexcept {
    run.has_backlog = run.had_stragglers = false;
    set_block(run, fresh, size_class);
    run.begin = run.sorted = begin;
    run.end = end;
  }

  SERIATE_INLINE static void set_block(run_type& run, block<Event> fresh, unsigned size_class) noexcept {
    run.block = fresh.events;
    run.segment = fresh.segment & no_segment;
    run.size_class = static_cast<std::uint8_t>(size_class);
  }

  SERIATE_INLINE void release(const run_type& run) noexcept {
    heap_.release({run.block, run.segment}, run.size_class, run.capacity());
  }

  SERIATE_INLINE void replace_block(run_type& run, block<Event> fresh, unsigned size_class) noexcept {
    release(run);
    set_block(run, fresh, size_class);
    begin_at_zero(run);
  }

  SERIATE_INLINE static void slide(run_type& run) noexcept {
    detail::relocate(run.block + run.begin, run.end - run.begin, run.block);
    begin_at_zero(run);
  }

  SERIATE_INLINE static void begin_at_zero(run_type& run) noexcept {
    run.sorted -= run.begin;
    run.end -= run.begin;
    run.begin = 0;
  }

  SERIATE_INLINE void move(run_type& run, block<Event> fresh, unsigned size_class) noexcept {
    detail::relocate(run.block + run.begin, run.end - run.begin, fresh.events);
    replace_block(run, fresh, size_class);
  }

  [[no_unique_address]] Allocator allocator_;
  bool is_thrifty_ = false;
  std::size_t regrowths_ = 0;
  block_sizer<Event> sizer_;
  block_heap<Event, Allocator> heap_;
  sorter_type sorter_;
  fifo<Event, Allocator> desk_;  // Only its room is used.
};

}  // namespace seriate::detail
