// A policy of your own is a struct with a hook or two. Here a visit to a shop ends at the checkout or at midnight, and
// any_of adds the usual half hour of silence.
#include <chrono>
#include <iostream>
#include <seriate/seriate.hpp>
#include <string>
#include <string_view>
#include <vector>

using namespace std::chrono_literals;
using instant = std::chrono::sys_seconds;

struct click {
  std::string visitor;
  instant time;
  std::string page;
};

struct checkout_or_midnight {
  static constexpr std::string_view reason = "checkout or midnight";

  // The latest time that can still join a session that runs from `first` to `last`. It must not decrease as either
  // grows.
  static instant deadline(instant first, instant /*last*/) {
    return std::chrono::floor<std::chrono::days>(first) + 24h - 1s;
  }

  static bool is_last(const click& c) { return c.page == "checkout"; }
};

static_assert(seriate::evict::policy<checkout_or_midnight, click, instant>);

int main() {
  auto buffer = seriate::make_session_buffer<click>(
      &click::visitor, &click::time, seriate::evict::any_of{seriate::evict::inactivity{30min}, checkout_or_midnight{}});

  const instant day = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1};
  const std::vector<click> arrivals{
      {"v1", day + 9h + 5min, "checkout"}, {"v1", day + 9h, "basket"},         {"v1", day + 9h + 6min, "receipt"},
      {"v1", day + 24h + 1min, "boots"},   {"v1", day + 23h + 58min, "shoes"}, {"v1", day + 23h + 55min, "home"},
  };
  buffer.push_range(arrivals, [](const click& late) { std::cout << "late: " << late.page << '\n'; });

  buffer.advance(day + 25h, [](auto& visit) {
    std::cout << visit.key() << " (" << visit.reason_name() << "):";
    for (const click& c : visit.events()) std::cout << ' ' << c.page;
    std::cout << '\n';
  });
}
