#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "program/settings.hpp"
#include "state/record.hpp"
#include "state/tallies.hpp"

namespace validator {

/// The time at which the input ended, which decides whether an attempt was cut off. It is the newest time, leaving
/// aside those of a few fast clocks. The stream's own judgement won't do, because shuffling a held input would change
/// it.
class input_end {
 public:
  void note(const record& event) {
    last_times_[event.arrival % last_times_.size()] = event.time;
    last_events_[event.arrival % last_events_.size()] = {event.time, event.client.bits};
    note_held(event);
  }

  /// For each event that a checkpoint has brought back.
  void note_held(const record& event) { newest_ = std::max(newest_, event.time); }

  /// `events` are the stream's, of which `arrivals` have come.
  void find(const auto& events, std::uint32_t arrivals, std::optional<duration> delay) {
    // A clock is fast if, well before the last lines, it gave a time well after theirs. In a held input, where
    // any disorder is allowed, that is so only if few did.
    std::ranges::sort(last_times_);
    const duration margin = std::max(delay.value_or(duration{}), default_max_delay);
    const instant plausible = seriate::saturating_add(last_times_[last_times_.size() * 3 / 4], margin);
    // As a rule many clients agree with the newest time, which spares a visit to all that is held.
    std::set<std::uint64_t> clients;
    for (const auto& [time, client] : last_events_) {
      if (distance(time, newest_) <= default_max_delay) clients.insert(client);
    }
    ends_ = {newest_};
    if (clients.size() > few_clients && newest_ <= plausible) return;
    const auto is_fast = [&](const record& e) {
      return e.time > plausible && arrivals - e.arrival > last_times_.size();
    };
    auto [newest, left_out] = newest_of(events, is_fast);
    if (!delay && left_out > events.key_count() / 8)
      newest = newest_of(events, [](const record&) { return false; }).first;

    // A clock is also fast if its time follows a jump that is longer than the 32 events before it took; if a few clocks
    // agree, ten times longer.
    ends_ = {newest.empty() ? instant::min() : newest.back().first};
    clients.clear();
    for (std::size_t next = newest.size(); next-- > 1;) {
      clients.insert(newest[next].second);
      if (clients.size() > std::min(few_clients, events.key_count() / 2)) break;
      const instant time = newest[next - 1].first;
      const duration pace = distance(newest[next - std::min<std::size_t>(next, 33)].first, time);
      const duration jump = distance(time, newest[next].first) / (clients.size() == 1 ? 1 : 10);
      if (jump > std::max(pace, default_max_delay)) ends_.insert(ends_.begin(), time);
    }
  }

  [[nodiscard]] bool is_found() const { return !ends_.empty(); }
  [[nodiscard]] instant time() const { return ends_.front(); }
  /// The end as seen from a time: after a jump, its own.
  [[nodiscard]] instant seen_from(instant time) const {
    const auto end = std::ranges::lower_bound(ends_, time);
    return end == ends_.end() ? time : *end;
  }

  void serialize(auto& archive, unsigned /*version*/) { archive & last_times_ & ends_; }

 private:
  static constexpr std::size_t few_clients = 16;

  /// The newest times with their clients, in order, and how many clients were left out for an event that `is_fast`.
  static auto newest_of(const auto& events, const auto& is_fast) {
    constexpr std::size_t enough = 1024;
    std::vector<std::pair<instant, std::uint64_t>> newest;
    std::size_t left_out = 0;
    instant too_old = instant::min();
    const auto trim = [&] {
      if (newest.size() <= enough) return;
      std::ranges::nth_element(newest, newest.begin() + enough, std::greater());
      too_old = newest[enough].first;
      newest.resize(enough);
    };
    events.visit([&](std::uint64_t client, const auto& held, const auto&... /*state*/) {
      if (std::ranges::any_of(held, is_fast)) {
        ++left_out;
        return;
      }
      for (const record& each : held) {
        if (each.time < too_old) continue;
        if (newest.emplace_back(each.time, client); newest.size() == 8 * enough) trim();
      }
    });
    trim();
    std::ranges::sort(newest);
    return std::pair(newest, left_out);
  }

  std::array<instant, 16> last_times_{};
  std::array<std::pair<instant, std::uint64_t>, 128> last_events_{};
  instant newest_ = instant::min();
  std::vector<instant> ends_;
};

}  // namespace validator
