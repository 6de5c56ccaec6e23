// A stream over a buffer with keys: some events vote in the `pace_judge`, and its frame sets the keys' clocks.
//
// Events vote before they are held, so those of a batch are on the line from where it was before the batch to where it
// is after. A batch is split where the line moves.
//
// An event on the line can't be late, so single pushes wait in an *inbox* and go in as a batch. Whatever looks at the
// buffer empties the inbox first, which is why the two are mutable.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include <seriate/detail/facade/usage.hpp>
#include <seriate/detail/stream/arguments.hpp>
#include <seriate/detail/stream/clocked_buffer.hpp>
#include <seriate/detail/stream/pace_judge.hpp>
#include <seriate/detail/watermark/judge_state.hpp>
#include <seriate/fold_buffer.hpp>

namespace seriate::detail {

template <class Buffer>
class keyed_engine {
  using event_type = typename Buffer::event_type;
  using time_type = typename Buffer::time_type;
  using lookup_type = typename Buffer::lookup_type;
  using core_type = typename clocked_types<Buffer>::core;
  using rule_type = typename clocked_types<Buffer>::settings::rule_type;
  using has = typename rule_type::has;
  static constexpr bool folds = requires { typename Buffer::state_type; };

 public:
  static constexpr std::size_t callback_count = folds ? 2 : 1;

  /// The callbacks as the core takes them, or after a mistake some that do nothing.
  template <class Arguments>
  SERIATE_INLINE static decltype(auto) outlet(const Arguments& arguments) noexcept {
    auto& first = arguments.template callback<0>();
    using first_type = std::remove_reference_t<decltype(first)>;
    if constexpr (folds) {
      auto& second = arguments.template callback<1>();
      using second_type = std::remove_reference_t<decltype(second)>;
      if constexpr (detail::check_fold_callbacks<Buffer, first_type, second_type>()) {
        return fold_callbacks<first_type, second_type>{first, second};
      } else {
        return fold_callbacks<const ignore_all, const ignore_all>{ignored, ignored};
      }
    } else if constexpr (detail::check_callback<first_type, typename Buffer::session_type&>()) {
      return (first);
    } else {
      return ignore_all{};
    }
  }

  keyed_engine(Buffer&& buffer, const judge_rules& rules, bool refuses_late, const watermark_progress<time_type>& time)
      : keyed_engine(clocked_buffer<Buffer>::like(buffer), with_gap(rules, buffer), refuses_late, time) {
    if (auto& bare = core_access::of(buffer); bare.peek() != nullptr) core().adopt(bare.outside_callback());
  }

  keyed_engine empty_clone() const { return {buffer_.empty_clone(), judge_.rules(), refuses_late_, {}}; }

  void swap_state(keyed_engine& other) noexcept {
    std::swap(judge_, other.judge_);
    buffer_.swap_state(other.buffer_);
    inbox_.swap(other.inbox_);
    std::swap(inbox_taken_, other.inbox_taken_);
    inbox_room_ = other.inbox_room_ = 0;
  }

  pace_judge& time() noexcept { return judge_; }
  const pace_judge& time() const noexcept { return judge_; }

  /// For the calls that only look.
  const clocked_buffer<Buffer>& buffer() const {
    empty_inbox();
    return buffer_;
  }

  /// For the calls that change it behind the engine's back.
  clocked_buffer<Buffer>& lend_buffer() {
    catch_up();
    return buffer_;
  }

  std::size_t size() const noexcept { return buffer_.size() + inbox_.size() - inbox_taken_; }
  bool empty() const noexcept { return buffer_.empty() && inbox_.empty(); }

  void restore_time(const watermark_progress<time_type>& saved) {
    pace_judge restored(judge_.rules());
    detail::restore_judge(restored, saved);
    catch_up();
    judge_ = std::move(restored);
    clocks().set_frame(judge_.now());
    clocks().start_live_at(lived());
  }

  template <class Source>
  SERIATE_INLINE push_result push(source_id source, Source&& event, auto ceiling, auto& out, std::size_t limit) {
    const ticks time = settings().order(event);
    if (inbox_.size() >= inbox_room_ || time - inbox_from_ >= inbox_width_ || !judge_.sources().is_reading(source) ||
        is_over(time, ceiling)) [[unlikely]] {
      return push_now(source, std::forward<Source>(event), ceiling, out, limit);
    }
    inbox_.push_back(std::forward<Source>(event));
    if (sampler& samples = judge_.samples(source); samples.ahead() != 0) [[likely]] {
      samples.pass_over(1);
    } else {
      vote_from_inbox(source, out, limit);
    }
    return push_result::accepted;
  }

  template <class Range>
  delivery push_range(source_id source, Range&& events, auto ceiling, auto& out, auto& on_late, std::size_t limit) {
    delivery done{};
    const auto deliver = [&] {
      const delivery step = poll(out, limit - (limit == no_limit ? 0 : done.count));
      done = {done.count + step.count, step.more};
    };
    catch_up();
    auto next = std::ranges::begin(events);
    for (const auto end = std::ranges::end(events); next != end; deliver()) {
      judge_.reading(source);
      if constexpr (rereadable<Range>) {
        next = hold_batch<Range>(source, next, end, ceiling, on_late);
      } else {
        auto&& event = *next;
        if (hold(source, static_cast<element_of<Range>>(event), ceiling) == push_result::late)
          std::invoke(on_late, static_cast<element_of<Range>>(event));
        ++next;
      }
    }
    if (done.count == 0 && !done.more) deliver();
    return done;
  }

  delivery poll(auto& out, std::size_t limit) {
    return serve([&] { return core().poll(out, limit); });
  }

  delivery tick(processing_time now, auto& out, std::size_t limit) {
    empty_inbox();
    judge_.tick(now);
    const auto by_live_time = [&](auto& to) {
      // Until every source is caught up, a key's silence says nothing, and neither do its own later events.
      if (!core_type::contents_type::has_timers || !judge_.sources().was_live()) return false;
      return clocks().tick(lived(), to.effort,
                           [&](record_id id, const auto& reading) { return core().serve(id, reading, nullptr, to); });
    };
    return serve([&] {
      const delivery first = core().poll(out, limit);
      const delivery second = core().tick(now, out, limit - (limit == no_limit ? 0 : first.count), by_live_time);
      return delivery{first.count + second.count, first.more || second.more};
    });
  }

  delivery flush(auto& out, std::size_t limit) {
    catch_up();
    return core().flush(out, limit);
  }

  delivery close(const lookup_type& key, auto& out, std::size_t limit) {
    catch_up();
    return core().close(key, out, limit);
  }

  void forget_times() {
    judge_.forget();
    catch_up();
  }

  std::optional<processing_time> next_tick() const noexcept {
    if (empty()) return std::nullopt;
    const source_set& sources = judge_.sources();
    const core_type& all = *core_access::of(buffer_).peek();
    const auto& own = all.table().clocks();
    const bool is_behind = !inbox_.empty() || is_unfinished_ || own.axis() != judge_.now().pace;
    ticks wait = is_behind ? 0 : sources.until_change();
    if (const auto due = own.next_tick(); due && core_type::contents_type::has_timers && sources.all_caught_up())
      wait = lesser(wait, sub_ticks(in_processing_time(*due, judge_.rules().unit), judge_.lived()));
    const std::optional<processing_time> by_time = sources.after_last_tick(wait);
    const std::optional<processing_time> by_policy = all.next_tick();
    return !by_time || (by_policy && by_policy < by_time) ? by_policy : by_time;
  }

  std::optional<span_t<time_type>> clock_offset(const lookup_type& key) const {
    empty_inbox();
    const record_id id = core().find(key);
    return id == no_record ? std::nullopt : offset_of(id, judge_.usual_time());
  }

  void visit_own_clocks(auto& visitor) const {
    empty_inbox();
    const ticks usual = judge_.usual_time();
    core().table().for_each_id([&](record_id id) {
      if (const auto offset = offset_of(id, usual))
        std::invoke(visitor, std::as_const(core().table().records()[id].key.value), *offset);
    });
  }

 private:
  static constexpr std::size_t batch_size = 1024;
  /// A cap on memory has to hold after every push.
  static constexpr std::size_t inbox_size =
      has::capacity ? 0 : std::clamp<std::size_t>(8192 / sizeof(event_type), 16, 256);
  static constexpr ignore_all ignored{};

  keyed_engine(clocked_buffer<Buffer>&& buffer, const judge_rules& rules, bool refuses_late,
               const watermark_progress<time_type>& time)
      : judge_(rules), buffer_(std::move(buffer)), inbox_(buffer_.get_allocator()), refuses_late_(refuses_late) {
    clocks().configure({.delay = rules.delay,
                        .gap = gap_of(buffer_.eviction()),
                        .patience = in_event_time(rules.idle_after, rules.unit),
                        .never = rule_type::never,
                        .refuses_late = refuses_late,
                        .trusts_clocks = rules.trusts_clocks()});
    restore_time(time);
  }

  static ticks gap_of(const typename Buffer::eviction_type& eviction) {
    const ticks zero = detail::to_ticks(time_type{});
    const ticks deadline = rule_type(eviction).deadline(zero, zero);
    return deadline == rule_type::never ? 0 : deadline - zero;
  }

  /// An eighth of the gap is little to a session: as a difference between clocks, and as a wait if only time ends it.
  static judge_rules with_gap(judge_rules rules, const Buffer& buffer) {
    const ticks little = gap_of(buffer.eviction()) / 8;
    rules.tolerance = greater(rules.tolerance, little);
    if (little != 0) rules.grain = lesser(rules.grain, 2 * little);
    if (!folds && has::separable && !has::count) rules.grain = greater(rules.grain, little);
    if (rules.trusts_clocks()) rules.grain = 0;
    const ticks gap = lesser(in_processing_time(gap_of(buffer.eviction()), rules.unit), last_tick / 5);
    if (gap != 0) rules.idle_after = std::clamp(5 * gap, rules.shortest_idle_after, rules.idle_after);
    return rules;
  }

  SERIATE_INLINE core_type& core() const { return core_access::of(buffer_).get(); }
  SERIATE_INLINE auto& clocks() const { return core().table().clocks(); }
  SERIATE_INLINE const auto& settings() const noexcept { return core_access::of(buffer_).settings(); }
  ticks lived() const noexcept { return in_event_time(judge_.lived(), judge_.rules().unit); }

  SERIATE_INLINE static bool is_over(ticks /*time*/, no_ceiling /*none*/) noexcept { return false; }
  SERIATE_INLINE static bool is_over(ticks time, ticks ceiling) noexcept { return time > ceiling; }

  /// It has no seed, so that it is the same after a restart.
  SERIATE_INLINE std::uint32_t voter_of(const event_type& event) const {
    const lookup_type& key = std::invoke(settings().key_of, event);
    return static_cast<std::uint32_t>(scramble(settings().hash_of(key, 0)));
  }

  /// Returns whether the line moved.
  bool vote(source_id source, const event_type& event, std::size_t batch) {
    const ticks time = settings().order(event);
    return judge_.rules().trusts_clocks() ? judge_.trust(source, time)
                                          : judge_.cast(source, time, voter_of(event), batch);
  }

  void note_adrift(const event_type& event) {
    judge_.note_adrift(settings().order(event), voter_of(event), core().size() + core().key_count());
  }

  /// Its events were on the line of the frame that the clocks still have.
  void empty_inbox() const {
    if (inbox_.empty()) return;
    const std::size_t before = core().size();
    const scope_exit afterwards([&] {
      inbox_taken_ += core().size() - before;
      if (inbox_taken_ != inbox_.size()) return;
      inbox_.clear();
      inbox_taken_ = 0;
    });
    const auto never_late = ignore_all{};
    const std::span<event_type> waiting = std::span(inbox_).subspan(inbox_taken_);
    if constexpr (std::is_trivially_copyable_v<event_type> && std::is_copy_constructible_v<event_type>) {
      core().push_range(std::span<const event_type>(waiting), never_late);
    } else {
      core().push_range(moving(waiting.begin(), waiting.end()), never_late);
    }
  }

  template <class Iterator>
  static auto moving(Iterator first, Iterator last) {
    return std::ranges::subrange(std::make_move_iterator(first), std::make_move_iterator(last));
  }

  /// Brings the buffer up to date with the inbox and the judge. The inbox stays shut until the next delivery is done.
  SERIATE_INLINE void catch_up() {
    inbox_room_ = 0;
    if (!inbox_.empty()) empty_inbox();
    if (!clocks().has_frame(judge_.now())) clocks().set_frame(judge_.now());
    judge_.counts().doubted += clocks().take_doubted();
  }

  SERIATE_INLINE delivery serve(auto work) {
    catch_up();
    is_unfinished_ = true;
    const delivery done = work();
    is_unfinished_ = done.more;
    std::tie(inbox_from_, inbox_width_) = clocks().never_late();
    inbox_room_ = done.more ? 0 : inbox_size;
    return done;
  }

  SERIATE_NOINLINE void vote_from_inbox(source_id source, auto& out, std::size_t limit) {
    const bool moved = vote(source, inbox_.back(), 1);
    if (moved || judge_.now().pace - clocks().axis() > judge_.rules().grain / 2) poll(out, limit);
  }

  template <class Source>
  SERIATE_NOINLINE push_result push_now(source_id source, Source&& event, auto ceiling, auto& out, std::size_t limit) {
    if (!judge_.sources().is_reading(source)) judge_.reading(source);
    const push_result result = hold(source, std::forward<Source>(event), ceiling);
    poll(out, limit);
    return result;
  }

  template <class Source>
  SERIATE_INLINE push_result hold(source_id source, Source&& event, auto ceiling) {
    inbox_room_ = 0;
    if (!inbox_.empty()) empty_inbox();
    if (is_over(settings().order(event), ceiling)) {
      ++judge_.counts().over_ceiling;
    } else if (sampler& samples = judge_.samples(source); samples.ahead() != 0) {
      samples.pass_over(1);
    } else {
      vote(source, event, 1);
    }
    judge_.note_last(source, settings().order(event));
    if (judge_.now().adrift) note_adrift(event);
    catch_up();
    return core().push(std::forward<Source>(event));
  }

  /// Holds up to `batch_size` events, and returns where it stopped.
  template <class Range, class Iterator>
  Iterator hold_batch(source_id source, Iterator first, const auto& end, auto ceiling, auto& on_late) {
    const std::size_t count = detail::count_up_to(batch_size, first, end);
    sampler& samples = judge_.samples(source);
    if constexpr (std::contiguous_iterator<Iterator>) {
      // The votes are the first to touch a batch, and would wait for memory one after another.
      samples.foresee(count, [&](std::size_t place) SERIATE_INLINE_LAMBDA {
        detail::prefetch(std::to_address(first), place * sizeof(event_type));
      });
    }
    const Iterator last = std::ranges::next(first, static_cast<std::iter_difference_t<Iterator>>(count - 1));
    Iterator next = first;
    auto start = clocks().edge_of(judge_.now());
    for (std::size_t left = count;; ++next, --left) {
      const std::size_t skipped = lesser(samples.ahead(), left);
      samples.pass_over(skipped);
      std::ranges::advance(next, static_cast<std::iter_difference_t<Iterator>>(skipped));
      left -= skipped;
      if (left == 0) break;
      const ticks time = settings().order(*next);
      if (is_over(time, ceiling)) continue;
      if (judge_.rules().trusts_clocks() && left != count) {
        // After the first, only the newest counts.
        ticks newest = 0;
        for (; left != 0; ++next, --left)
          newest = greater(newest, is_over(settings().order(*next), ceiling) ? 0 : settings().order(*next));
        judge_.trust(source, newest);
        break;
      }
      const frame before = judge_.now();
      if (!vote(source, *next, count)) continue;
      hold_judged<Range>(std::exchange(first, next), next, before, start, ceiling, on_late);
      start = clocks().edge_of(judge_.now());
    }
    judge_.note_last(source, settings().order(*last));
    hold_judged<Range>(first, next, judge_.now(), start, ceiling, on_late);
    return next;
  }

  template <class Range, class Iterator>
  void hold_judged(Iterator first, Iterator last, frame now, auto start, auto ceiling, auto& on_late) {
    if (now.adrift || !std::is_same_v<decltype(ceiling), no_ceiling>) {
      for (Iterator each = first; each != last; ++each) {
        judge_.counts().over_ceiling += is_over(settings().order(*each), ceiling) ? 1 : 0;
        if (now.adrift) note_adrift(*each);
      }
      now.pace = judge_.now().pace;
      now.banked = judge_.now().banked;
    }
    clocks().set_frame(now, start);
    if constexpr (expiring_container<Range>) {
      core().push_range(moving(first, last), on_late);
    } else {
      core().push_range(std::ranges::subrange(first, last), on_late);
    }
  }

  /// Where traffic thins out, honest events are ahead of the line too. Only what came after them tells the two apart.
  bool is_surely_fast(const auto& own) const noexcept {
    return clocks().was_surely_ahead(own) || sub_ticks(own.previous, judge_.rules().delay) > judge_.latest_possible();
  }

  std::optional<span_t<time_type>> offset_of(record_id id, ticks usual) const {
    const auto& held = core().table().records()[id];
    const auto offset = clocks().offset_of(held.clock, usual);
    if (!offset || !(judge_.now().adrift || (offset->second ? is_surely_fast(held.clock) : held.had_stragglers)))
      return std::nullopt;
    const span_t<time_type> distance = span_of<time_type>(offset->first);
    return offset->second ? distance : static_cast<span_t<time_type>>(span_t<time_type>{} - distance);
  }

  // The inbox takes an event if it has fewer than `inbox_room_`, and the time is within `inbox_width_` of
  // `inbox_from_`.
  std::size_t inbox_room_ = 0;
  ticks inbox_from_ = 0;
  ticks inbox_width_ = 0;
  pace_judge judge_;
  mutable clocked_buffer<Buffer> buffer_;
  mutable vector<event_type, typename Buffer::allocator_type> inbox_;
  mutable std::size_t inbox_taken_ = 0;  // not 0 only after memory has run out
  bool is_unfinished_ = false;           // the last delivery stopped early
  bool refuses_late_;
};

}  // namespace seriate::detail
