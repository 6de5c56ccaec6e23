// compare-own-policy visits.csv --key-field visitor --label-field page --gap 30min
#include <seriate/compare_policies.hpp>

using seriate::compare::duration;
using seriate::compare::event;
using seriate::compare::instant;

// Closes a visit at its checkout, with no wait for the gap. Does that cut many visits short?
struct until_checkout {
  duration gap;

  instant deadline(instant /*first*/, instant last) const { return seriate::saturating_add(last, gap); }
  static bool is_last(const event& click) { return click.label() == "checkout"; }
};

int main(int argc, char** argv) {
  const auto make = [](duration gap) { return until_checkout{gap}; };
  return seriate::compare::run(argc, argv, {{"until_checkout", make}});
}
