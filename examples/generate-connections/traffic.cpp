#include "traffic.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <queue>
#include <random>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace traffic {
namespace {

using namespace std::chrono_literals;

/// Something that happens to Wi-Fi clients, with the verdict that it deserves.
struct script {
  /// A letter for each event: `a` auth, `s` assoc, `h` DHCP, `n` DNS. A capital fails, and may be repeated.
  std::string_view events;
  std::string_view verdict;
  std::optional<traffic::step> step;
  /// Whether the client's next auth or assoc opens a new attempt. If not, only silence ends this one.
  bool can_be_followed;
  /// Shares in a thousand, at a sound access point and at one with a bad uplink.
  unsigned share;
  unsigned share_when_faulty;
};

constexpr std::array scripts{
    script{"sahn", "success", std::nullopt, true, 610, 380},   // WPA
    script{"ashn", "success", std::nullopt, true, 200, 120},   // an open network
    script{"sAahn", "success", std::nullopt, true, 40, 30},    // a wrong password, then the right one
    script{"saHhn", "success", std::nullopt, true, 25, 90},    // a stale lease is refused first
    script{"sA", "failed", step::auth, false, 35, 30},         // wrong credentials
    script{"aS", "failed", step::assoc, false, 12, 60},        // the access point is full
    script{"saH", "failed", step::dhcp, true, 14, 150},        // the address pool is empty
    script{"sahN", "failed", step::dns, true, 9, 50},          // the resolver fails
    script{"sa", "incomplete", step::dhcp, false, 30, 50},     // roaming, or a static address
    script{"sah", "incomplete", step::dns, true, 15, 25},      // every name is cached
    script{"sanh", "out_of_order", step::dns, true, 10, 15}};  // DNS from the old address, before DHCP is done

/// The standard distributions differ between libraries, and a seed should mean the same traffic with each.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_{seed} {}

  std::uint64_t below(std::uint64_t bound) { return engine_() % bound; }
  bool one_in(std::uint64_t odds) { return below(odds) == 0; }
  double exponential(double mean) { return -mean * std::log(static_cast<double>((engine_() >> 11U) + 1) * 0x1p-53); }
  milliseconds around(milliseconds mean) {
    return milliseconds{std::llround(exponential(static_cast<double>(mean.count())))};
  }
  milliseconds up_to(milliseconds most) {
    return milliseconds{static_cast<std::int64_t>(below(static_cast<std::uint64_t>(most.count()) + 1))};
  }

 private:
  std::mt19937_64 engine_;
};

/// A client that is about to try to connect.
struct visit {
  instant start;
  std::uint64_t client;
  friend bool operator>(const visit& a, const visit& b) {
    return std::tie(a.start, a.client) > std::tie(b.start, b.client);
  }
};

struct arrives_later {
  bool operator()(const event& a, const event& b) const {
    return std::tie(a.arrival, a.time, a.client) > std::tie(b.arrival, b.time, b.client);
  }
};

constexpr step step_of(char letter) {
  constexpr std::string_view letters = "ashnASHN";
  return static_cast<step>(letters.find(letter) % 4);
}

class simulation {
 public:
  simulation(const settings& settings, const std::function<void(const event&)>& on_event,
             const std::function<void(const truth&)>& on_truth)
      : settings_{settings}, on_event_{on_event}, on_truth_{on_truth}, dice_{settings.seed} {}

  void run() {
    while (clients_ < settings_.busy_clients) visits_.push({settings_.start + pause(20s), clients_++});
    admit_newcomer();
    while (events_ < settings_.events) {
      const visit next = visits_.top();
      visits_.pop();
      deliver_before(next.start);
      if (next.client == clients_ - 1) admit_newcomer();
      act_out(next);
    }
    deliver_before(instant::max());
  }

 private:
  void admit_newcomer() {
    elapsed_ms_ += dice_.exponential(1000 / settings_.new_clients_per_second);
    visits_.push({settings_.start + milliseconds{std::llround(elapsed_ms_)}, clients_++});
  }

  void deliver_before(instant now) {
    for (; !in_flight_.empty() && in_flight_.top().arrival < now; in_flight_.pop()) on_event_(in_flight_.top());
  }

  void act_out(const visit& visit) {
    const bool busy = visit.client < settings_.busy_clients;
    const auto access_point = static_cast<std::uint32_t>(dice_.below(settings_.access_points));
    truth attempt{visit.client, access_point, visit.start, {}, {}, {}, 0};
    if (busy && dice_.one_in(40)) {
      fail_until_cut_off(attempt);
      visits_.push({visit.start + settings_.max_attempt + 1ms, visit.client});
    } else {
      const script& script = choose_script(access_point, busy);
      follow(script, attempt);
      plan_return(attempt, script, busy);
    }
    on_truth_(attempt);
  }

  const script& choose_script(std::uint32_t access_point, bool must_be_followed) {
    const bool faulty = access_point % 17 == 5;
    for (;;) {
      std::uint64_t draw = dice_.below(1000);
      for (const script& script : scripts) {
        const unsigned share = faulty ? script.share_when_faulty : script.share;
        if (draw < share && (script.can_be_followed || !must_be_followed)) return script;
        draw -= share;  // wraps past a script that was refused, so that the dice are thrown again
      }
    }
  }

  void follow(const script& script, truth& attempt) {
    attempt.verdict = script.verdict;
    attempt.step = script.step;
    // The access point and the gateway report over separate links, and a stall holds up all that one of them says.
    const milliseconds radio_stall = stall();
    const milliseconds gateway_stall = stall();
    bool first = true;
    for (const char letter : script.events) {
      const step step = step_of(letter);
      const bool ok = letter >= 'a';
      const milliseconds usual = step == step::dhcp ? 400ms : 60ms;
      for (auto tries = ok ? 1 : 1 + dice_.below(3); tries > 0; --tries) {
        if (!std::exchange(first, false)) attempt.duration += pause(ok ? usual : 1500ms);
        attempt.failures += ok ? 0 : 1;
        send(attempt, attempt.start + attempt.duration, step, ok, step < step::dhcp ? radio_stall : gateway_stall);
      }
    }
  }

  /// A device with an old password, which goes on trying until the attempt is too long.
  void fail_until_cut_off(truth& attempt) {
    attempt.verdict = "failed";
    attempt.step = step::auth;
    for (milliseconds age{}; age <= settings_.max_attempt; age += pause(20s)) {
      send(attempt, attempt.start + age, step::auth, false, stall());
      attempt.duration = age;
      ++attempt.failures;
    }
  }

  void plan_return(const truth& attempt, const script& script, bool busy) {
    instant last = attempt.start + attempt.duration;
    if (script.verdict == "success" && dice_.one_in(busy ? 2 : 20)) {
      last += pause(10s);
      send(attempt, last, step::dhcp, true, stall());  // a lease renewal, which belongs to no attempt
    }
    if (busy || (script.can_be_followed && dice_.one_in(8))) {
      visits_.push({last + pause(20s), attempt.client});
    } else if (dice_.one_in(8)) {
      visits_.push({last + settings_.gap + 1ms + dice_.around(settings_.gap), attempt.client});
    }
  }

  /// Never a silence, and short enough for the longest script to end before it is too long.
  milliseconds pause(milliseconds usual) {
    const milliseconds longest = std::min(settings_.gap, settings_.max_attempt / 8);
    return std::clamp(usual / 4 + dice_.around(usual * 3 / 4), 1ms, longest);
  }

  milliseconds stall() { return dice_.one_in(25) ? dice_.up_to(dice_.up_to(settings_.max_delay)) : 0ms; }

  void send(const truth& attempt, instant time, step step, bool ok, milliseconds stall) {
    const auto post = [&](milliseconds delay) {
      in_flight_.push(
          {time, time + std::min(delay, settings_.max_delay), attempt.client, attempt.access_point, step, ok});
      ++events_;
    };
    post(stall + dice_.around(15ms));
    if (dice_.one_in(200)) post(dice_.up_to(settings_.max_delay));  // sent again, for want of an acknowledgement
  }

  const settings& settings_;
  const std::function<void(const event&)>& on_event_;
  const std::function<void(const truth&)>& on_truth_;
  dice dice_;
  std::priority_queue<visit, std::vector<visit>, std::greater<>> visits_;
  std::priority_queue<event, std::vector<event>, arrives_later> in_flight_;
  double elapsed_ms_ = 0;
  std::uint64_t clients_ = 0;
  std::uint64_t events_ = 0;
};

}  // namespace

void generate(const settings& settings, const std::function<void(const event&)>& on_event,
              const std::function<void(const truth&)>& on_truth) {
  if (settings.gap < 1ms || settings.max_attempt < 8ms || settings.max_delay < 0ms) {
    throw std::invalid_argument{"the gap must be at least 1 ms, the longest attempt 8 ms, and the delay not negative"};
  }
  simulation{settings, on_event, on_truth}.run();
}

}  // namespace traffic
