// Drives a session_buffer and its model through one random schedule. The buffer's type is hidden behind an interface,
// so that the schedule is compiled once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "scarce_memory.hpp"
#include "seeded.hpp"
#include "session_model.hpp"

namespace model {

/// The settings that a schedule draws for the policies.
struct knobs {
  moment highest;
  moment gap;
  moment age;
  std::size_t count;
  std::uint32_t terminal_odds;
  nanoseconds idle;
  nanoseconds wait;
  bounds capacity;
};

/// What a callback does with a session.
struct response {
  std::size_t keep = 0;
  bool takes = false;
  bool throws = false;
};
using responder = std::function<response(const delivered_session&)>;

struct observation {
  std::size_t size;
  std::size_t keys;
  std::size_t bytes;
  bool empty;
  moment watermark;
  seriate::stats stats;
  std::optional<moment> next_advance;
  std::optional<nanoseconds> next_tick;
};

struct visited_key {
  std::uint64_t key;
  records events;
  bool had_stragglers;
  bool evicting;
};

class session_subject {
 public:
  virtual ~session_subject() = default;

  [[nodiscard]] virtual session_rules rules() const = 0;
  [[nodiscard]] virtual observation observe() const = 0;
  [[nodiscard]] virtual bool contains(std::uint64_t key) const = 0;
  [[nodiscard]] virtual std::vector<visited_key> visit() const = 0;
  virtual bool push(const record& event) = 0;
  virtual void push_range(const records& events, records& late) = 0;
  virtual seriate::delivery deliver(const call& request, const responder& respond) = 0;
  [[nodiscard]] virtual records events(std::uint64_t key) const = 0;
  virtual std::size_t erase(std::uint64_t key) = 0;
  virtual void set_knobs(const knobs& settings) = 0;
  virtual void shrink_to_fit() = 0;
  virtual void move_elsewhere(bool by_assignment) = 0;
  /// Carries the state over to a new buffer.
  virtual void restart() = 0;
};

struct session_case {
  const char* name;
  moment highest;
  std::function<std::unique_ptr<session_subject>(const knobs&, scarce_memory&)> make;

  friend std::ostream& operator<<(std::ostream& out, const session_case& c) { return out << c.name; }
};

enum class traffic {
  few_keys,   ///< Short schedules, dense with ties and boundaries.
  long_keys,  ///< Bursts of 1 to thousands of events for one key, in every order.
  crowd,      ///< Tens of thousands of keys.
  backlog     ///< Keys hold thousands of future events, while sessions leave one at a time.
};

/// See `first_failure`.
std::string check_sessions(const session_case& subject, traffic shape, unsigned seeds);

}  // namespace model
