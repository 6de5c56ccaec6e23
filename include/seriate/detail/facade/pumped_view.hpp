// A lazy input range over a stream. It reads an event only when nothing is ready, and flushes at the end.
#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

namespace seriate::detail {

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
