#include <seriate/reorder_buffer.hpp>

#include <cstdio>

int main() {
  auto buffer = seriate::make_reorder_buffer<int>([](int time) { return time; });
  for (const int time : {3, 1, 2}) {
    if (buffer.push(time) == seriate::push_result::late) return 1;
  }
  buffer.flush([](auto times) {
    for (const int time : times) std::printf("%d", time);
  });
}
