// Steps that the schedules of all three containers share.
#pragma once

#include <memory>
#include <utility>

#include "events.hpp"
#include "scarce_memory.hpp"
#include "seeded.hpp"

namespace model {

template <class Run>
void check_for_leaks(Run run) {
  const no_default_memory guard;
  scarce_memory memory;
  run(memory);
  check_equal(memory.in_use(), 0, "the memory left behind");
  check_equal(token::alive, 0, "the number of events left behind");
}

/// Runs `action`, now and then with too little memory. Returns false if that, or a callback's exception, stopped it.
template <class Action>
bool runs_to_its_end(trial& dice, scarce_memory& memory, Action action) {
  try {
    if (memory.survives(dice.one_in(8) ? dice.up_to(3) : scarce_memory::plenty, action)) return true;
    dice.note("  out of memory");
  } catch (const interruption&) {
    dice.note("  the callback threw");
  }
  return false;
}

/// For an action that must change nothing if it throws.
template <class Action>
void attempt(trial& dice, scarce_memory& memory, const char* name, Action action) {
  dice.note(name);
  runs_to_its_end(dice, memory, action);
}

/// Gives the model the first `offered` events of a batch, and compares what it finds late.
template <class Push>
void check_late(const records& batch, std::size_t offered, const records& late, Push push_to_model) {
  check(offered <= batch.size(), "no more events are counted than were offered");
  records expected;
  for (std::size_t i = 0; i < offered; ++i) {
    if (!push_to_model(batch[i])) expected.push_back(batch[i]);
  }
  check_equal(late, expected, "what is late");
}

/// A part allocates on first use. After that, a call that runs out of memory has still moved its clock.
template <class Part>
void set_up(Part& part) {
  part.restore(part.progress());
}

template <class Part>
void move_elsewhere(std::unique_ptr<Part>& part, bool by_assignment) {
  auto other = std::make_unique<Part>(by_assignment ? part->empty_clone() : std::move(*part));
  if (by_assignment) *other = std::move(*part);
  part = std::move(other);
}

template <class Part>
void restart(Part& part, void (*carry)(const Part& from, Part& to)) {
  Part fresh = part.empty_clone();
  carry(part, fresh);
  part.swap_state(fresh);
}

}  // namespace model
