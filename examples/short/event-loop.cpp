// A stream in a Boost.Asio event loop. Nothing polls: one timer sleeps until the stream's next_tick().
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <iostream>
#include <seriate/seriate.hpp>
#include <string>
#include <vector>

using namespace std::chrono_literals;

namespace {

struct click {
  std::string user;
  std::chrono::milliseconds time;
  std::string page;
};

class visit_service {
 public:
  explicit visit_service(boost::asio::io_context& loop) : timer_(loop) {}

  // What a socket's handler would call with all that it has read.
  void on_input(const std::vector<click>& clicks) {
    visits_.push_range(clicks, print, [](const click& late) { std::cout << "late: " << late.page << '\n'; });
    visits_.caught_up();
    sleep();
  }

 private:
  static void print(seriate::session<std::string, click>& visit) {
    std::cout << visit.key() << ':';
    for (const click& c : visit.events()) std::cout << ' ' << c.page;
    std::cout << '\n';
  }

  void sleep() {
    const auto next = visits_.next_tick();
    if (!next) return;  // only input can make anything due
    timer_.expires_at(*next);
    timer_.async_wait([this](boost::system::error_code cancelled) {
      if (cancelled) return;
      visits_.tick(std::chrono::steady_clock::now(), print);
      sleep();
    });
  }

  using buffer = seriate::session_buffer<click, seriate::member<&click::user>, seriate::member<&click::time>>;
  seriate::stream<buffer> visits_{buffer{seriate::evict::inactivity{200ms}}, {.max_delay = 20ms, .idle_after = 50ms}};
  boost::asio::steady_timer timer_;
};

}  // namespace

int main() {
  boost::asio::io_context loop;
  visit_service service(loop);
  boost::asio::post(loop, [&] { service.on_input({{"u1", 12ms, "basket"}, {"u1", 5ms, "home"}}); });
  boost::asio::post(loop, [&] { service.on_input({{"u1", 15ms, "checkout"}}); });
  loop.run();  // returns when the visit has come out, and no timer is left
}
