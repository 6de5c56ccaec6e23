// sequence_buffer against DPDK's rte_reorder, one push at a time. `bench/run --dpdk` builds it.
#if __has_include(<rte_reorder.h>)

#include <rte_eal.h>
#include <rte_lcore.h>
#include <rte_reorder.h>

#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "rows/numbered.hpp"

namespace bench {
namespace {

// It copies no event: an mbuf points to it. The mbufs are reused newest first, as from a mempool's cache.
class dpdk_by_number {
 public:
  dpdk_by_number() {
    std::array<std::string, 6> words{"seriate-bench",  "--no-huge",   "--no-pci",
                                     "--no-telemetry", "--no-shconf", "--log-level=error"};
    std::vector<char*> arguments;
    arguments.reserve(words.size());
    for (std::string& word : words) arguments.push_back(word.data());
    if (rte_eal_init(static_cast<int>(arguments.size()), arguments.data()) >= 0) {
      buffer_ = rte_reorder_create("bench", rte_socket_id(), number_window);
    }
    if (buffer_ == nullptr) throw std::runtime_error("DPDK did not start");
    for (rte_mbuf& each : mbufs_) spare_.push_back(&each);
  }

  void push(const event& e, digest& out) {
    rte_mbuf* const packet = spare_.back();
    packet->buf_addr = const_cast<event*>(&e);
    *rte_reorder_seqn(packet) = static_cast<std::uint32_t>(e.id);
    if (rte_reorder_insert(buffer_, packet) == 0) spare_.pop_back();
    for (auto count = burst; count == burst;) {
      count = rte_reorder_drain(buffer_, drained_.data(), burst);
      for (rte_mbuf* const each : std::span(drained_).first(count)) {
        take(*static_cast<const event*>(each->buf_addr), out);
        spare_.push_back(each);
      }
    }
  }

 private:
  static constexpr unsigned burst = 64;

  rte_reorder_buffer* buffer_ = nullptr;
  std::vector<rte_mbuf> mbufs_{number_window + 1};
  std::vector<rte_mbuf*> spare_;
  std::array<rte_mbuf*, burst> drained_{};
};

// Not two-lines: a duplicate replaces the held mbuf, which is then never given back.
std::vector<row> rows() {
  std::vector<row> all;
  for (const auto* shape : {"clean", "resent", "workers", "paths"}) {
    all.push_back(numbered_row("dpdk", shape,
                               {on_numbers<buffer_by_number<>>("seriate"), on_numbers<dpdk_by_number>("rte_reorder")}));
  }
  return all;
}

const row_source source(rows);

}  // namespace
}  // namespace bench

#endif
