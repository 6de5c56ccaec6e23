// A buffer that keeps its own time, and is right on wrong clocks, stalls and sparse traffic. See docs/stream.md.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

#include <seriate/detail/facade/stream_parts.hpp>
#include <seriate/detail/support/callback_flag.hpp>
#include <seriate/detail/time/progress.hpp>
#include <seriate/reorder_buffer.hpp>
#include <seriate/types/delivery.hpp>
#include <seriate/types/stream.hpp>

namespace seriate {

namespace detail {

/// Lets snapshots reach the buffer inside.
struct engine_access {
  static auto& of(auto& stream) noexcept { return stream.parts_; }
};

}  // namespace detail

/// Owns a `session_buffer`, a `reorder_buffer` or a `fold_buffer`, and delivers what is due as events are pushed.
///
/// A delivering call ends with the buffer's callbacks, written `out...` below, and then an optional work limit. A
/// callback may ask the stream anything; a call that would change it throws `std::logic_error`. If a callback throws,
/// what is still held is as the buffer says, and the next call goes on from there.
///
/// Calls that name a source throw `std::invalid_argument` if it was not added or has finished. Those that name none are
/// for a stream with one source, which they add when first used.
template <class Buffer>
class stream {
  using parts = detail::stream_parts<Buffer>;

 public:
  using buffer_type = Buffer;
  using event_type = typename Buffer::event_type;
  using time_type = typename Buffer::time_type;
  using options_type = stream_options<time_type>;
  using progress_type = stream_progress<time_type>;

  /// Takes over the buffer, with any events that it holds. Throws `std::invalid_argument` for a negative span.
  explicit stream(Buffer buffer, const options_type& options = {})
      : parts_(std::move(buffer), rules_for(options)), options_(options) {}

  /// Says that a span among the options does not suit the time. Where all do, the constructor above is preferred.
  template <bool Suits = false>
  explicit stream(Buffer buffer, const stream_options<detail::misfit>& /*options*/) : stream(std::move(buffer)) {
    detail::check_units<Suits>();
  }

  /// For a buffer that a `watermark` has driven so far. Its sources and times carry over.
  stream(Buffer buffer, const options_type& options, const watermark_progress<time_type>& time)
      : parts_(std::move(buffer), rules_for(options), time), options_(options) {}

  /// `push([source,] event, [ceiling,] out... [, limit])`: notes the event's time, holds it, and delivers what is due.
  /// A late event is not moved from. The source is then no longer caught up.
  template <detail::callback_or_ceiling First, class... Rest>
  [[nodiscard]] push_result push(const event_type& event, First&& first, Rest&&... rest) {
    return push_one(lone_source(), event, first, rest...);
  }
  template <detail::callback_or_ceiling First, class... Rest>
  [[nodiscard]] push_result push(event_type&& event, First&& first, Rest&&... rest) {
    return push_one(lone_source(), std::move(event), first, rest...);
  }
  template <detail::callback_or_ceiling First, class... Rest>
  [[nodiscard]] push_result push(source_id source, const event_type& event, First&& first, Rest&&... rest) {
    return push_one(open(source), event, first, rest...);
  }
  template <detail::callback_or_ceiling First, class... Rest>
  [[nodiscard]] push_result push(source_id source, event_type&& event, First&& first, Rest&&... rest) {
    return push_one(open(source), std::move(event), first, rest...);
  }

  /// `push_range([source,] events, [ceiling,] out..., on_late [, limit])`: the fast path. It moves as the buffer's
  /// does. If it throws, `stats().pushed` tells how far it came.
  template <std::ranges::input_range Range, class... Rest>
  delivery push_range(source_id source, Range&& events, Rest&&... rest) {
    open(source);
    const auto work = [&](const auto& given, auto& out, auto& left) {
      auto& on_late = given.template callback<parts::callback_count>();
      if constexpr (detail::check_range<Range, event_type>() &&
                    detail::check_callback<decltype(on_late), detail::element_of<Range>>())
        parts_.engine().push_range(source, std::forward<Range>(events), given.ceiling(), out, on_late, left);
    };
    return call<1>(work, rest...);
  }
  template <std::ranges::input_range Range, class... Rest>
  delivery push_range(Range&& events, Rest&&... rest) {
    return push_range(lone_source(), std::forward<Range>(events), rest...);
  }

  /// `tick(now, out... [, limit])`: lets processing time pass, and delivers what is due. Read what the sources have,
  /// and say which are caught up, before calling it. An earlier `now` counts as the last one.
  template <class... Rest>
  delivery tick(processing_time now, Rest&&... rest) {
    detail::require(
        !detail::integer<time_type> || options_.time_unit.has_value(),
        "seriate::stream: tick needs to know how long 1 lasts in an integer time: set the option time_unit");
    return deliver([&](auto& out, auto& left) { parts_.engine().tick(now, out, left); }, rest...);
  }

  /// When `tick` is next needed, if no event comes first and no source changes. It may be in the past, or early. Empty
  /// if only input can make anything due.
  std::optional<processing_time> next_tick() const noexcept { return parts_.engine().next_tick(); }

  /// `reached([source,] time, out... [, limit])`: says that the source will bring nothing before `time`, and delivers
  /// what is due. That is believed at once, and `max_delay` is not taken off.
  template <detail::callback_or_ceiling First, class... Rest>
  delivery reached(source_id source, time_type time, First&& first, Rest&&... rest) {
    changed().judge().reached(open(source), detail::to_ticks(time));
    return poll(first, rest...);
  }
  template <detail::callback_or_ceiling First, class... Rest>
    requires(!std::is_convertible_v<First, time_type>)
  delivery reached(time_type time, First&& first, Rest&&... rest) {
    return reached(lone_source(), time, first, rest...);
  }

  /// `poll(out... [, limit])`: delivers what is due, as after `finish` or a call that stopped at its limit.
  template <class... Rest>
  delivery poll(Rest&&... rest) {
    return deliver([&](auto& out, auto& left) { parts_.engine().poll(out, left); }, rest...);
  }

  /// `flush(out... [, limit])`: delivers everything. Time stays where it is.
  template <class... Rest>
  delivery flush(Rest&&... rest) {
    return deliver([&](auto& out, auto& left) { left.spend(parts_.bare().flush(out, left.room())); }, rest...);
  }

  /// `restart(out... [, limit])`: flushes and, once that is complete, forgets all times. Sources and counts stay.
  template <class... Rest>
  delivery restart(Rest&&... rest) {
    const delivery done = flush(rest...);
    if (done.more) return done;
    watermark_progress<time_type> blank;
    for (source_id source = 0; source < source_count(); ++source) blank.sources.push_back({status(source)});
    const detail::time_counts counts = judge().counts();
    parts_.restore_time(blank);
    parts_.judge().counts() = counts;
    parts_.forget_watermark();
    return done;
  }

  /// `close(key, out... [, limit])`: delivers everything of one key.
  template <detail::keyed_buffer Keyed = Buffer, class... Rest>
  delivery close(const typename Keyed::lookup_type& key, Rest&&... rest) {
    return deliver([&](auto& out, auto& left) { left.spend(parts_.bare().close(key, out, left.room())); }, rest...);
  }

  // Sources.

  /// Add every source that is known before pushing to any. One that is reading holds time back for all.
  source_id add_source() { return changed().engine().time().add_source(); }

  /// Says that all that the source has was read, and that it is connected.
  void caught_up(source_id source) { parts_.engine().time().caught_up(open(source)); }
  void caught_up() { caught_up(lone_source()); }

  /// Says that the source may have events that were not read: it is disconnected or paused, or the program restarted.
  void fell_behind(source_id source) { parts_.engine().time().fell_behind(open(source)); }
  void fell_behind() { fell_behind(lone_source()); }

  /// Says that the source has ended, which frees its number. At the end of all input, `flush`.
  void finish(source_id source) { changed().judge().finish(open(source)); }

  source_status status(source_id source) const { return judge().status(source); }
  /// Every source's number is below this.
  std::size_t source_count() const noexcept { return judge().size(); }

  // Questions.

  bool empty() const noexcept { return parts_.empty(); }
  /// The number of events held.
  std::size_t size() const noexcept { return parts_.size(); }
  std::size_t bytes() const { return parts_.buffer().bytes(); }
  seriate::stats stats() const { return parts_.buffer().stats(); }
  const options_type& options() const noexcept { return options_; }

  /// The buffer's other questions, such as `events(key)` and `state(key)`, can be put to this.
  const auto& buffer() const { return parts_.buffer(); }

  /// The slowest source's line less `max_delay`; the lowest time until there is one. With keys, it can go back.
  time_type watermark() const noexcept { return detail::time_of<time_type>(judge().watermark()); }

  /// How far the source is believed to have come. Comparing sources shows one whose clocks are all wrong.
  std::optional<time_type> line(source_id source) const {
    static_cast<void>(status(source));
    const detail::ticks newest = judge().newest_of(source);
    return newest != 0 ? std::optional(detail::time_of<time_type>(newest)) : std::nullopt;
  }

  /// O(sources).
  stream_report<time_type> report() const {
    static_cast<void>(buffer().size());  // That counts the events that were put off.
    const detail::time_counts& counts = judge().counts();
    stream_report<time_type> found{.slowest = judge().slowest(),
                                   .doubted = counts.doubted,
                                   .over_ceiling = counts.over_ceiling,
                                   .moves = counts.moves,
                                   .stepped_back = judge().stepped_back()};
    detail::ticks front = 0;
    for (source_id source = 0; source < source_count(); ++source) front = (std::max)(front, judge().newest_of(source));
    if (front != 0) found.front = detail::time_of<time_type>(front);
    found.line = found.slowest ? line(*found.slowest) : found.front;
    if (found.line)
      found.lag = detail::span_of<time_type>(detail::to_ticks(*found.front) - detail::to_ticks(*found.line));
    return found;
  }

  std::size_t key_count() const
    requires detail::keyed_buffer<Buffer>
  {
    return parts_.buffer().key_count();
  }

  template <detail::keyed_buffer Keyed = Buffer>
  bool contains(const typename Keyed::lookup_type& key) const {
    return parts_.buffer().contains(key);
  }

  /// How far ahead of the stream a key's own clock is. Empty unless the key is held, and surely wrong. O(sources).
  template <detail::keyed_buffer Keyed = Buffer>
  std::optional<span_t<time_type>> clock_offset(const typename Keyed::lookup_type& key) const {
    const auto& engine = *detail::core_access::of(buffer()).peek();
    const detail::record_id id = engine.find(key);
    return id == detail::no_record ? std::nullopt : engine.offset_of(id, judge().latest_possible());
  }

  /// Calls `visitor(key, offset)` for each key that has a `clock_offset`. O(keys).
  template <class Visitor>
    requires detail::keyed_buffer<Buffer>
  void visit_own_clocks(Visitor&& visitor) const {
    const auto& engine = *detail::core_access::of(buffer()).peek();
    const detail::ticks latest = judge().latest_possible();
    engine.table().for_each_id([&](detail::record_id id) {
      if (const auto offset = engine.offset_of(id, latest))
        std::invoke(visitor, std::as_const(engine.table().records()[id].key.value), *offset);
    });
  }

  // As the buffer's.

  template <detail::keyed_buffer Keyed = Buffer>
  std::size_t erase(const typename Keyed::lookup_type& key) {
    return changed().lend_buffer().erase(key);
  }

  template <detail::keyed_buffer Keyed = Buffer>
  void set_eviction(typename Keyed::eviction_type eviction) {
    changed().lend_buffer().set_eviction(std::move(eviction));
  }

  void set_limit(size_limit limit)
    requires(!detail::keyed_buffer<Buffer>)
  {
    changed().lend_buffer().set_limit(limit);
  }

  /// Gives back all spare memory at once. O(size).
  void shrink_to_fit() { changed().lend_buffer().shrink_to_fit(); }

  // The hooks for snapshots, and for dealing keys out to other streams. `visit`, and `restore` with events, are the
  // buffer's.

  progress_type progress() const {
    const auto counts = buffer().progress();
    return {detail::progress_of<time_type>(judge()), counts};
  }

  template <class Visitor>
  void visit(Visitor&& visitor) const {
    parts_.buffer().visit(visitor);
  }

  /// Call it first, on a new stream. Throws `std::invalid_argument` for a state that is impossible.
  void restore(const progress_type& saved) {
    changed().restore_time(saved.time);
    parts_.lend_buffer().restore(saved.buffer);
  }

  template <class First, class... Rest>
    requires(!std::is_same_v<std::remove_cvref_t<First>, progress_type>)
  void restore(First&& first, Rest&&... rest) {
    changed().lend_buffer().restore(std::forward<First>(first), std::forward<Rest>(rest)...);
  }

  /// A new stream with the same options and buffer settings.
  stream empty_clone() const { return stream(parts_.empty_clone(), options_); }

  /// Exchanges all state with a stream that came from `empty_clone`.
  void swap_state(stream& other) noexcept { parts_.swap_state(other.parts_); }

 private:
  friend struct detail::engine_access;

  stream(parts&& state, const options_type& options) : parts_(std::move(state)), options_(options) {}

  static detail::time_rules rules_for(const options_type& options) {
    detail::time_rules rules =
        detail::rules_of<time_type>(options, options.time_unit.value_or(std::chrono::seconds(1)));
    rules.refuses_late = options.refuses_late.value_or(parts::has_windows);
    return rules;
  }

  const auto& judge() const noexcept { return parts_.engine().time(); }

  SERIATE_INLINE parts& changed() {
    detail::refuse_call_if(static_cast<bool>(in_callback_));
    return parts_;
  }

  SERIATE_INLINE source_id open(source_id source) { return changed().engine().time().open(source); }
  SERIATE_INLINE source_id lone_source() { return changed().engine().time().lone_source(); }

  /// Takes apart the end of a call, which has `More` callbacks beside the buffer's, and runs `work(given, out, left)`.
  template <std::size_t More, class... Rest>
  SERIATE_INLINE delivery call(auto work, Rest&... rest) {
    using arguments = detail::call_arguments<time_type, parts::callback_count + More, Rest...>;
    if constexpr (arguments::valid) {
      const arguments given(rest...);
      const auto calling = in_callback_.raise();
      auto&& out = parts::outlet(given);
      detail::work_limit left = given.limit();
      work(given, out, left);
      return left.done;
    }
    return {};
  }

  template <class Source>
  SERIATE_INLINE push_result push_one(source_id source, Source&& event, auto&... rest) {
    push_result result = push_result::late;
    const auto work = [&](const auto& given, auto& out, auto& left) SERIATE_INLINE_LAMBDA {
      result = parts_.engine().push(source, std::forward<Source>(event), given.ceiling(), out, left);
    };
    call<0>(work, rest...);
    return result;
  }

  template <class... Rest>
  delivery deliver(auto work, Rest&... rest) {
    static_assert(!(detail::is_ceiling<std::remove_cv_t<Rest>> || ...),
                  "seriate: only push and push_range take a ceiling");
    changed();
    return call<0>([&](const auto& /*given*/, auto& out, auto& left) { work(out, left); }, rest...);
  }

  parts parts_;
  options_type options_;
  detail::callback_flag in_callback_;
};

}  // namespace seriate
