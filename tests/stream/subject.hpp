// A stream of any kind behind one interface, so that each kind is compiled once for all the tests.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <seriate/types/delivery.hpp>
#include <seriate/types/stream.hpp>

namespace rig {

using namespace std::chrono_literals;
using span = std::chrono::milliseconds;
using instant = std::chrono::sys_time<span>;

inline constexpr instant epoch{1'800'000'000'000ms};
inline constexpr span idle_after = 10s;
inline constexpr span forever = span::max();

struct event {
  std::int64_t key = 0;
  instant time;
  std::int32_t id = 0;
  std::int32_t is_last = 0;

  void serialize(auto& archive, unsigned /*version*/) { archive & key & time & id & is_last; }
  friend bool operator==(const event&, const event&) = default;
};

enum class kind {
  plain_sessions,  ///< Only `inactivity`.
  sessions,        ///< Every policy of event time.
  limited,         ///< `inactivity`, `idle`, `max_wait` and `capacity`.
  folded,          ///< As `sessions`, in a `fold_buffer`.
  windows,         ///< Only `window`, whose size is the gap.
  folded_windows,  ///< The same in a `fold_buffer`.
  ordered,
  bare_ordered  ///< A `reorder_buffer` that a `watermark` drives.
};

struct settings {
  kind type = kind::plain_sessions;
  span gap = 60s;
  span delay = 5s;
  span max_age = forever;
  std::size_t max_events = seriate::no_limit;
  span idle = 1000h;
  span max_wait = 1000h;
  std::size_t capacity = seriate::no_limit;  ///< Or the size limit.
  std::optional<bool> refuses_late{};

  bool has_keys() const { return type != kind::ordered && type != kind::bare_ordered; }
  bool has_rules() const { return type == kind::sessions || type == kind::folded; }
  bool has_windows() const { return type == kind::windows || type == kind::folded_windows; }
};

struct listener {
  std::function<void(std::span<const event>, bool had_stragglers)> on_session = [](auto, bool) {};
  std::function<void(const event&)> on_event = [](const event&) {};  ///< Folded, or in order.
  /// For a key that has a `clock_offset` as its session leaves, or when `visit_clocks` is called.
  std::function<void(std::int64_t key, span offset)> on_clock = [](auto, auto) {};
  std::function<void(const event&)> on_late = [](const event&) {};
};

/// Calls with a work limit are repeated until they are done.
class subject {
 public:
  subject() = default;
  subject(const subject&) = delete;
  subject& operator=(const subject&) = delete;
  virtual ~subject() = default;

  virtual seriate::source_id add_source() = 0;
  virtual void caught_up(seriate::source_id source) = 0;
  virtual void fell_behind(seriate::source_id source) = 0;
  virtual void reached(seriate::source_id source, instant time) = 0;
  virtual void finish(seriate::source_id source) = 0;
  /// One event goes by `push`, and more by `push_range`.
  virtual void push(seriate::source_id source, std::span<const event> events) = 0;
  virtual void tick(span now) = 0;
  virtual std::optional<span> next_tick() const = 0;
  virtual void flush() = 0;
  /// Saves it, and goes on with what a new one loads. Its next tick adds no time.
  virtual void reload() = 0;
  virtual void visit_clocks() const {}
  virtual std::size_t size() const = 0;
  virtual std::size_t bytes() const = 0;

  listener out;
  std::size_t work_limit = seriate::no_limit;
};

std::unique_ptr<subject> make_subject(const settings& chosen);

}  // namespace rig
