// Running totals for each user's session. A fold_buffer keeps the total, not the orders, and reports each order as soon
// as its place in time is certain.
#include <chrono>
#include <iostream>
#include <seriate/seriate.hpp>
#include <string>

using namespace std::chrono_literals;

struct order {
  std::string user;
  std::chrono::minutes time;
  int price;
};

struct total {
  int orders = 0;
  int spent = 0;
};

int main() {
  auto totals = seriate::make_fold_buffer<order, total>(&order::user, &order::time, seriate::evict::inactivity{30min});
  const auto add = [](const std::string& user, total& sum, const order& placed) {
    ++sum.orders;
    std::cout << user << " has spent " << (sum.spent += placed.price) << '\n';
  };
  const auto close = [](auto& session) {
    std::cout << session.key() << ": " << session.state().orders << " orders for " << session.state().spent << '\n';
  };

  for (const order& placed : {order{"ann", 9min, 12}, {"ann", 6min, 30}, {"bob", 7min, 5}, {"ann", 90min, 7}}) {
    if (totals.push(placed) == seriate::push_result::late) std::cout << "an order came too late\n";
    totals.advance(placed.time - 5min, add, close);
  }
  totals.flush(add, close);
}
