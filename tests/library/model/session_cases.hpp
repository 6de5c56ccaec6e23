// The types of session_buffer that meet the model. Each costs seconds to compile, so each varies several things at
// once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <memory_resource>
#include <vector>

#include <seriate/seriate.hpp>

#include "policies.hpp"
#include "session_schedule.hpp"

namespace model {

template <class Event, class Policy, class Compare = seriate::arrival_order,
          template <class> class Allocator = std::allocator>
struct recipe {
  using event = Event;
  using time = typename Event::time_type;
  using policy = Policy;
  using compare = Compare;
  using buffer = seriate::session_buffer<Event, seriate::member<&Event::key>, seriate::member<&Event::time>, Compare,
                                         decltype(Policy::template make<time>(std::declval<knobs>())),
                                         seriate::key_hash, std::equal_to<>, Allocator<Event>>;
  using carrier = void (*)(const buffer& from, buffer& to);
};

namespace recipes {

using seriate::arrival_order;
using std::pmr::polymorphic_allocator;

// clang-format off
struct inactivity : recipe<plain_event<std::int64_t>, policy::inactivity, arrival_order, polymorphic_allocator> {};
struct inactivity_owning : recipe<owning_event<instant>, policy::inactivity, by_rank, polymorphic_allocator> {};
struct max_age : recipe<plain_event<std::int8_t>, policy::max_age> {};
struct window : recipe<plain_event<std::int16_t>, policy::window> {};
struct max_events : recipe<plain_event<std::uint64_t>, policy::max_events, by_rank> {};
struct max_bytes : recipe<plain_event<std::int32_t>, policy::max_bytes> {};
struct terminal : recipe<plain_event<instant>, policy::terminal> {};
struct idle : recipe<plain_event<std::uint16_t>, policy::idle> {};
struct max_wait : recipe<plain_event<std::int32_t>, policy::max_wait> {};
struct capacity : recipe<owning_event<std::int64_t>, policy::capacity> {};
struct own_deadline : recipe<plain_event<std::int64_t>, policy::tapering> {};
struct event_time_mix : recipe<plain_event<std::uint32_t>,
    policy::any_of<policy::max_age, policy::terminal, policy::inactivity, policy::max_bytes, policy::max_events,
                   policy::window>,
    by_rank> {};
struct nested_mix : recipe<owning_event<std::int64_t>,
    policy::any_of<policy::any_of<policy::tumbling, policy::max_wait>, policy::capacity, policy::inactivity,
                   policy::any_of<policy::own_hooks, policy::idle, policy::tapering>>,
    arrival_order, polymorphic_allocator> {};
// clang-format on

}  // namespace recipes

#define MODEL_SESSION_RECIPES(each)                                                                                   \
  each(inactivity) each(inactivity_owning) each(max_age) each(window) each(max_events) each(max_bytes) each(terminal) \
      each(idle) each(max_wait) each(capacity) each(own_deadline) each(event_time_mix) each(nested_mix)

/// At a restart, `carry` takes the state to a new buffer. If it is null, the plain hooks do.
template <class Recipe>
session_case case_of(const char* name, typename Recipe::carrier carry);

}  // namespace model
