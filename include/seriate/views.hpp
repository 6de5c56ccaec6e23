// `events | views::sessions(...)` and `events | views::reorder(...)`: a `stream` as a lazy input range.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <seriate/reorder_buffer.hpp>
#include <seriate/session_buffer.hpp>
#include <seriate/stream.hpp>

namespace seriate::detail {

/// A lazy input range over a stream. It reads an event only when nothing is ready, and flushes at the end.
///
/// `Pump` owns the stream. Its `push(event, ready)` and `flush(ready)` append to a vector of its `value_type`, and
/// `flush` returns whether it has more. With `Moves`, the events of `Input` are moved from.
template <std::ranges::view Input, class Pump, bool Moves>
class pumped_view : public std::ranges::view_interface<pumped_view<Input, Pump, Moves>> {
  struct state {
    Input input;
    Pump pump;
    std::optional<std::ranges::iterator_t<Input>> next{};
    bool was_read = false;  // Stepping past an event may wait for input, so it is put off until another is needed.
    bool is_over = false;
    std::vector<typename Pump::value_type> ready{};
    std::size_t taken = 0;

    void fill() {
      ready.clear();
      taken = 0;
      while (ready.empty() && !is_over) {
        if (std::exchange(was_read, false)) ++*next;
        if (*next == std::ranges::end(input)) {
          is_over = !pump.flush(ready);
          continue;
        }
        was_read = true;
        if constexpr (Moves) {
          pump.push(std::ranges::iter_move(*next), ready);
        } else {
          pump.push(**next, ready);
        }
      }
    }
  };

 public:
  class iterator {
   public:
    using value_type = typename Pump::value_type;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    explicit iterator(state& all) noexcept : state_(&all) {}

    /// It may be moved from, and is valid until the next increment.
    value_type& operator*() const noexcept { return state_->ready[state_->taken]; }
    value_type* operator->() const noexcept { return std::addressof(**this); }

    iterator& operator++() {
      if (++state_->taken >= state_->ready.size()) state_->fill();
      return *this;
    }
    void operator++(int) { ++*this; }

    bool operator==(std::default_sentinel_t /*end*/) const noexcept { return state_->ready.empty(); }

   private:
    state* state_ = nullptr;
  };

  pumped_view() = default;
  pumped_view(Input input, Pump pump) : state_(new state{std::move(input), std::move(pump)}) {}

  /// A later call goes on where the last iterator stopped, after an exception too.
  iterator begin() {
    if (!state_->next) state_->next.emplace(std::ranges::begin(state_->input));
    if (state_->taken >= state_->ready.size()) state_->fill();
    return iterator(*state_);
  }

  std::default_sentinel_t end() const noexcept { return {}; }

 private:
  std::unique_ptr<state> state_;  // So that the view can be assigned, although a lambda can't.
};

}  // namespace seriate::detail

namespace seriate {

/// What `views::reorder` throws at an event that came too late for its place, unless it was given an `on_late`.
class late_event : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// An element of `views::sessions`. Unlike a `session`, it owns its key and its events.
template <class Key, class Event>
class owned_session {
 public:
  owned_session(Key key, std::vector<Event> events, close_reason reason, bool had_stragglers)
      : key_(std::move(key)), events_(std::move(events)), reason_(reason), had_stragglers_(had_stragglers) {}

  const Key& key() const noexcept { return key_; }
  /// In order, and never empty.
  std::span<const Event> events() const noexcept { return events_; }
  /// The events, to move from.
  std::span<Event> take() noexcept { return events_; }
  close_reason reason() const noexcept { return reason_; }
  bool had_stragglers() const noexcept { return had_stragglers_; }

 private:
  Key key_;
  std::vector<Event> events_;
  close_reason reason_;
  bool had_stragglers_;
};

namespace detail {

/// A span that is given before the type of the times is known.
class any_span {
 public:
  any_span() = default;

  template <span_type Span>
  any_span(Span span) {  // NOLINT(*-explicit-*): it stands for the span itself
    detail::require(!is_negative(span), "seriate: a span of time must not be negative");
    count_ = detail::span_ticks<Span>(span);
    if constexpr (!integer<Span>) unit_ = {Span::period::num, Span::period::den};
  }

  /// Throws `std::invalid_argument` unless it is a whole number of `Time`'s units.
  template <time_type Time>
  span_t<Time> in() const {
    if (count_ == 0) return {};
    detail::require(integer<Time> == (unit_.first == 0), "seriate: a span is an integer if, and only if, the time is");
    if constexpr (integer<Time>) {
      return span_of<Time>(count_);
    } else {
      const auto reduced = [](std::intmax_t a, std::intmax_t b) { return static_cast<ticks>(a / std::gcd(a, b)); };
      const ticks divisor = reduced(Time::period::num, unit_.first) * reduced(unit_.second, Time::period::den);
      const ticks factor = reduced(unit_.first, Time::period::num) * reduced(Time::period::den, unit_.second);
      detail::require(count_ % divisor == 0, "seriate: a span must be a whole number of the time's units");
      return span_of<Time>(count_ / divisor > last_tick / factor ? last_tick : count_ / divisor * factor);
    }
  }

 private:
  ticks count_ = 0;
  std::pair<std::intmax_t, std::intmax_t> unit_{0, 1};  // a fraction of a second; 0 for an integer
};

}  // namespace detail

namespace views {

/// Those of the `stream_options` that matter where nothing ticks.
struct options {
  detail::any_span max_delay{};
  std::optional<detail::any_span> max_jump{};
  bool trusts_clocks = false;
};

}  // namespace views

namespace detail {

template <class Buffer>
stream<Buffer> stream_over(Buffer buffer, const views::options& given) {
  using time = typename Buffer::time_type;
  stream_options<time> options{.max_delay = given.max_delay.in<time>(), .trusts_clocks = given.trusts_clocks};
  if (given.max_jump) options.max_jump = given.max_jump->in<time>();
  return stream<Buffer>(std::move(buffer), options);
}

/// A pump flushes so much at a time, so that what is held is not held twice.
inline constexpr std::size_t flush_step = 256;

template <class Buffer, class KeyOf>
struct session_pump {
  using event_type = typename Buffer::event_type;
  using value_type = owned_session<typename Buffer::key_type, event_type>;

  stream<Buffer> events;
  KeyOf key_of;

  static auto collect(std::vector<value_type>& ready) {
    return [&ready](auto& session) {
      const std::span<event_type> taken = session.take();
      ready.emplace_back(session.key(),
                         std::vector(std::make_move_iterator(taken.begin()), std::make_move_iterator(taken.end())),
                         session.reason(), session.had_stragglers());
    };
  }

  /// An event that comes before a session that its key has delivered is a session of its own.
  template <class Source>
  void push(Source&& event, std::vector<value_type>& ready) {
    if (events.push(std::forward<Source>(event), collect(ready)) == push_result::accepted) return;
    // NOLINTBEGIN(bugprone-use-after-move): a late event is not moved from
    typename Buffer::key_type key(std::invoke(key_of, std::as_const(event)));
    std::vector<event_type> alone;
    alone.push_back(std::forward<Source>(event));
    // NOLINTEND(bugprone-use-after-move)
    ready.emplace_back(std::move(key), std::move(alone), close_reason::closed, true);
  }

  bool flush(std::vector<value_type>& ready) { return events.flush(collect(ready), flush_step).more; }
};

template <class Buffer, class OnLate>
struct reorder_pump {
  using value_type = typename Buffer::event_type;

  stream<Buffer> events;
  OnLate on_late;

  static auto collect(std::vector<value_type>& ready) {
    return [&ready](std::span<value_type> due) {
      for (value_type& event : due) ready.push_back(std::move(event));
    };
  }

  template <class Source>
  void push(Source&& event, std::vector<value_type>& ready) {
    if (events.push(std::forward<Source>(event), collect(ready)) == push_result::accepted) return;
    std::invoke(on_late, std::forward<Source>(event));  // NOLINT(bugprone-use-after-move): it was not moved from
  }

  bool flush(std::vector<value_type>& ready) { return events.flush(collect(ready), flush_step).more; }
};

struct throw_if_late {
  void operator()(const auto& /*event*/) const {
    detail::fail<late_event>("seriate: an event came later than max_delay; raise that, or pass an on_late");
  }
};

/// The right side of a `|`: a function from a range to a view. It composes with other adaptors, the standard ones too.
/// C++20 has no `std::ranges::range_adaptor_closure` to derive from, so the operators are written out.
template <class Apply>
struct adaptor {
  Apply apply;

  template <std::ranges::viewable_range Range>
  auto operator()(Range&& range) const {
    return apply(std::forward<Range>(range));
  }
};

template <class Left, class Right>
auto composed(Left left, Right right) {
  auto apply = [left = std::move(left), right = std::move(right)]<class Range>(Range&& range) {
    return right(left(std::forward<Range>(range)));
  };
  return adaptor<decltype(apply)>{std::move(apply)};
}

template <class Left, class Apply>
auto operator|(Left&& left, const adaptor<Apply>& right) {
  if constexpr (std::ranges::range<Left>) {
    return right(std::forward<Left>(left));
  } else {
    return detail::composed(std::forward<Left>(left), right);
  }
}

template <class T>
inline constexpr bool is_adaptor = false;
template <class Apply>
inline constexpr bool is_adaptor<adaptor<Apply>> = true;

template <class Apply, class Right>
  requires(!is_adaptor<Right>)
auto operator|(const adaptor<Apply>& left, Right right) {
  return detail::composed(left, std::move(right));
}

/// `make_pump` takes a `std::type_identity` of the range's events.
template <class MakePump>
auto pump_adaptor(MakePump make_pump) {
  auto apply = [make_pump = std::move(make_pump)]<std::ranges::input_range Range>(Range&& events) {
    auto pump = make_pump(std::type_identity<std::ranges::range_value_t<Range>>{});
    return pumped_view<std::views::all_t<Range>, decltype(pump), expiring_container<Range>>(
        std::views::all(std::forward<Range>(events)), std::move(pump));
  };
  return adaptor<decltype(apply)>{std::move(apply)};
}

}  // namespace detail

namespace views {

/// Each key's sessions, as `owned_session`s. Every event is in one of them.
template <class KeyOf, class TimeOf, class Eviction>
auto sessions(KeyOf key_of, TimeOf time_of, Eviction eviction, const options& given = {}) {
  auto make_pump = [=]<class Event>(std::type_identity<Event> /*events*/) {
    auto buffer = seriate::make_session_buffer<Event>(key_of, time_of, eviction);
    return detail::session_pump<decltype(buffer), KeyOf>{detail::stream_over(std::move(buffer), given), key_of};
  };
  return detail::pump_adaptor(std::move(make_pump));
}

/// The events in order. One that is too late for that goes to `on_late`, which by default throws `late_event`.
template <class TimeOf, class OnLate = detail::throw_if_late>
auto reorder(TimeOf time_of, const options& given = {}, OnLate on_late = {}) {
  auto make_pump = [=]<class Event>(std::type_identity<Event> /*events*/) {
    auto buffer = seriate::make_reorder_buffer<Event>(time_of);
    return detail::reorder_pump<decltype(buffer), OnLate>{detail::stream_over(std::move(buffer), given), on_late};
  };
  return detail::pump_adaptor(std::move(make_pump));
}

}  // namespace views

}  // namespace seriate
