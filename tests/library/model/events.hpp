// The event that the models hold, and the two kinds that the library is given for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "timeline.hpp"

namespace model {

struct record {
  std::uint64_t key = 0;
  moment time = 0;
  std::uint32_t id = 0;  // From 1, in the order of arrival.

  friend bool operator==(const record&, const record&) = default;
  friend std::ostream& operator<<(std::ostream& out, const record& r) {
    return out << r.key << '@' << r.time << '#' << r.id;
  }
};

struct records : std::vector<record> {
  using vector::vector;

  friend std::ostream& operator<<(std::ostream& out, const records& all) {
    for (const record& r : all) out << r << ' ';
    return out << '(' << all.size() << ')';
  }
};

// An event's other traits follow from its id.
inline std::uint32_t scramble(std::uint32_t id) { return (id * 2654435761U) >> 13; }
inline std::uint32_t rank_of(std::uint32_t id) { return scramble(id) % 3; }
inline bool is_terminal(std::uint32_t id, std::uint32_t odds) { return scramble(id) / 3 % odds == 0; }
inline std::size_t heap_bytes_of(std::uint32_t id) { return scramble(id) % 100; }

/// Puts `r` where a stable sort would.
inline void insert_sorted(records& all, const record& r, bool ranked) {
  const auto order = [&](const record& x) { return std::pair(x.time, ranked ? rank_of(x.id) : 0); };
  const auto before = [&](const record& a, const record& b) { return order(a) < order(b); };
  all.insert(std::ranges::upper_bound(all, r, before), r);
}

/// A `Compare` that leaves some ties.
struct by_rank {
  template <class Event>
  bool operator()(const Event& a, const Event& b) const {
    return rank_of(a.id()) < rank_of(b.id());
  }
};

template <class Time>
struct plain_event {
  using time_type = Time;

  std::uint64_t client;
  Time time;
  std::uint32_t number;

  static plain_event from(const record& r) { return {r.key, axis<Time>::time(r.time), r.id}; }
  [[nodiscard]] std::uint64_t key() const { return client; }
  [[nodiscard]] std::uint32_t id() const { return number; }
};

/// A number that can only be move-constructed, and that stops the program if its lifetime is abused.
class token {
 public:
  explicit token(std::uint32_t value) : value_(value) { ++alive; }
  token(token&& other) noexcept : token(std::exchange(other.checked().value_, 0)) { ++moves; }
  token& operator=(token&&) = delete;

  ~token() {
    static_cast<const token* volatile&>(checked().self_) = nullptr;
    --alive;
  }

  [[nodiscard]] std::uint32_t value() const { return const_cast<token*>(this)->checked().value_; }

  static inline std::size_t alive = 0;
  static inline std::size_t moves = 0;

 private:
  token& checked() noexcept {
    if (self_ == this) return *this;
    std::fputs("an event was used outside its lifetime, or copied as bytes\n", stderr);
    std::abort();
  }

  const token* self_ = this;
  std::uint32_t value_;
};

/// Some names are short enough to lie within a std::string, and one is empty.
inline std::string name_of(std::uint64_t key) {
  return key == 0 ? "" : std::to_string(key) + std::string(key % 40, '.');
}
inline std::uint64_t number_of(std::uint64_t key) { return key; }
inline std::uint64_t number_of(std::string_view name) { return name.empty() ? 0 : std::stoull(std::string(name)); }

/// It has no default constructor, no copy and no assignment.
template <class Time>
struct owning_event {
  using time_type = Time;

  std::string client;
  Time time;
  token number;

  static owning_event from(const record& r) { return {name_of(r.key), axis<Time>::time(r.time), token(r.id)}; }
  [[nodiscard]] std::string_view key() const { return client; }
  [[nodiscard]] std::uint32_t id() const { return number.value(); }
  [[nodiscard]] std::size_t heap_bytes() const { return heap_bytes_of(id()); }
};

template <class Event>
inline constexpr bool is_owning = !std::is_copy_constructible_v<Event>;

template <class Event>
record record_of(const Event& event) {
  return {number_of(event.key()), axis<typename Event::time_type>::moment_of(event.time), event.id()};
}

template <class Range>
records records_of(const Range& events) {
  records all;
  for (const auto& event : events) all.push_back(record_of(event));
  return all;
}

template <class Event>
std::vector<Event> events_from(const records& all) {
  std::vector<Event> events;
  events.reserve(all.size());
  for (const record& r : all) events.push_back(Event::from(r));
  return events;
}

/// In pieces of rising size, as a loader with bounded memory might go.
template <class Receiver>
void for_each_piece(const records& all, Receiver receive) {
  for (std::size_t start = 0, size = 3; start < all.size(); start += size, size *= 4) {
    receive(records(all.data() + start, all.data() + std::min(all.size(), start + size)));
  }
}

}  // namespace model
