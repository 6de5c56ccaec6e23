#pragma once

// The things that happen to Wi-Fi clients, each with the verdict that it deserves.

#include <array>
#include <optional>
#include <string_view>

#include "traffic.hpp"

namespace traffic {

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

inline constexpr std::array scripts{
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

}  // namespace traffic
