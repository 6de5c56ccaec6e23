// Hopping windows: each page's views in the last five minutes, once a minute. One buffer counts each minute, and a
// second adds that count to the five windows that it is part of. One watermark drives both, so that a window can't
// come out before its last minute has gone in.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <seriate/seriate.hpp>
#include <utility>

using namespace std::chrono_literals;

struct views {
  int page;
  std::chrono::seconds time;
  int count;
};

int main() {
  const seriate::evict::window hop{1min};
  auto minutes = seriate::make_fold_buffer<views, int>(&views::page, &views::time, hop);
  auto windows = minutes.empty_clone();  // Here an event's time is the last minute of its window.
  seriate::watermark<std::chrono::seconds> mark{{.max_delay = 5s}};

  const auto add = [](int /*page*/, int& sum, const views& v) { sum += v.count; };
  const auto on_minute = [&](auto& minute) {
    for (auto ahead = 0min; ahead < 5min; ++ahead) {
      (void)windows.push({minute.key(), hop.start_of(minute.first()) + ahead, minute.state()});  // never late
    }
  };
  std::multimap<std::pair<int, std::chrono::seconds>, int> results;  // by page and the window's end
  const auto on_window = [&](auto& w) { results.insert({{w.key(), hop.end_of(w.first())}, w.state()}); };

  // For an hour, two pages take turns to be viewed, and each pair of seconds is swapped.
  for (int i = 0; i < 3'600; ++i) {
    const views view{i % 2, (i ^ 1) * 1s, 1};
    mark.observe(view.time);
    // A bare fold_buffer would take an event from behind the watermark, and count its minute a second time.
    if (view.time < mark.value() || minutes.push(view) == seriate::push_result::late) std::cout << "a view is late\n";
    minutes.advance(mark.value(), add, on_minute);
    windows.advance(mark.value(), add, on_window);
  }
  minutes.flush(add, on_minute);
  windows.flush(add, on_window);

  int wrong = 0;
  for (const auto& [window, sum] : results) {
    const auto busy = std::min(window.second, 3'600s) - std::max(window.second - 5min, 0s);
    wrong += sum == busy / 2s ? 0 : 1;
  }
  std::cout << results.size() << " windows, and " << wrong << " wrong\n";
  return wrong == 0 ? 0 : 1;
}
