#pragma once

#include <tuple>
#include <utility>

#include <seriate/evict/policy.hpp>

namespace seriate::evict {

/// Ends a session when any of its policies does. The earliest deadline gives the reason, then the order of the list.
template <class... Policies>
class any_of {
 public:
  constexpr explicit any_of(Policies... policies) : policies_(std::move(policies)...) {}

  template <class... Others>
    requires(sizeof...(Others) == sizeof...(Policies) && (std::convertible_to<Others, Policies> && ...))
  constexpr any_of(const any_of<Others...>& other) : policies_(other.policies()) {}

  constexpr const std::tuple<Policies...>& policies() const noexcept { return policies_; }

 private:
  std::tuple<Policies...> policies_;
};

}  // namespace seriate::evict
