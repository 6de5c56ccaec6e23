// An as-of join: the latest quote at the time of each trade. Quotes and trades are two sources of one fold_buffer,
// which shows them to `join` in order of time. The state is the symbol's last quote, forgotten after a quiet hour.
#include <chrono>
#include <iostream>
#include <optional>
#include <seriate/seriate.hpp>
#include <string>
#include <vector>

using namespace std::chrono_literals;

struct message {
  char symbol;
  std::chrono::seconds time;
  std::optional<int> quote{};  // A trade has none.
};

int main() {
  // A trade sees a quote of its own second.
  const auto quotes_first = [](const message& a, const message& b) { return a.quote && !b.quote; };
  seriate::stream market{seriate::make_fold_buffer<message, std::optional<int>>(
                             &message::symbol, &message::time, quotes_first, seriate::evict::inactivity{1h}),
                         {.max_delay = 2s}};
  const seriate::source_id trades = market.add_source();
  const seriate::source_id quotes = market.add_source();

  std::vector<std::optional<int>> prices;
  const auto join = [&](char /*symbol*/, std::optional<int>& latest, const message& m) {
    if (m.quote) latest = m.quote;
    if (!m.quote) prices.push_back(latest);
  };
  const auto forget = [](auto& /*session*/) {};
  const auto on_late = [](const message& m) { std::cout << "a message of " << m.symbol << " is late\n"; };

  // All the trades are read before any quote. They wait, since the quotes' source has not come so far.
  market.push_range(trades, std::vector<message>{{'A', 1s}, {'A', 20s}, {'A', 19s}, {'A', 40s}}, join, forget, on_late);
  market.push_range(quotes, std::vector<message>{{'A', 11s, 99}, {'A', 10s, 98}, {'B', 15s, 7}, {'A', 20s, 101}}, join,
                    forget, on_late);
  market.flush(join, forget);

  for (const auto& price : prices) std::cout << (price ? std::to_string(*price) : "no quote") << '\n';
  return prices == decltype(prices){std::nullopt, 99, 101, 101} ? 0 : 1;
}
