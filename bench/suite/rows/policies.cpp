// session_buffer under each eviction policy but plain inactivity, and under a user's own.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "baselines/cutting_map.hpp"
#include "baselines/forced_close.hpp"
#include "rows/session_engine.hpp"

namespace bench {
namespace {

namespace evict = seriate::evict;
using std::chrono::microseconds;

// Each rule is written twice: as the hooks that cutting_map calls, and in policy() as seriate's users would.

class age_rule {
 public:
  explicit age_rule(const workload& load) : age_(load.gap) {}
  [[nodiscard]] std::int64_t deadline(std::int64_t first, std::int64_t /*last*/) const { return first + age_; }
  static auto policy(const workload& load) { return evict::max_age{load.gap}; }

 private:
  std::int64_t age_;
};

struct count_rule : gap_rule {
  using gap_rule::gap_rule;
  static std::size_t event_limit() { return 16; }
  static auto policy(const workload& load) {
    return evict::any_of{evict::inactivity{load.gap}, evict::max_events{event_limit()}};
  }
};

// Three sessions in five reach this step, and two of those go on after it.
struct is_final_step {
  bool operator()(const event& e) const { return e.step == 5; }
};

struct terminal_rule : gap_rule {
  using gap_rule::gap_rule;
  static bool is_last(const event& e) { return is_final_step{}(e); }
  static auto policy(const workload& load) {
    return evict::any_of{evict::inactivity{load.gap}, evict::terminal{is_final_step{}}};
  }
};

// A user's own policy: inactivity, but no session runs past the end of the five minutes in which it began.
struct period_rule : gap_rule {
  using gap_rule::gap_rule;
  [[nodiscard]] std::int64_t deadline(std::int64_t first, std::int64_t last) const {
    constexpr std::int64_t period = 300 * second;
    return std::min(gap_rule::deadline(first, last), first - (first % period) + period - 1);
  }
  static auto policy(const workload& load) { return period_rule(load); }
};

template <auto MakePolicy>
using engine_under = session_engine<event, seriate::arrival_order, MakePolicy>;

template <class Rule>
row rule_row(const std::string& name, const workload& load) {
  return {"policies/" + name, load, line_up<in_batches, engine_under<Rule::policy>, event, cutting_map, Rule>(),
          wide_goal};
}

auto idle_policy(const workload& load) { return evict::idle{microseconds{load.gap}}; }
auto wait_policy(const workload& load) { return evict::max_wait{microseconds{load.gap}}; }
auto capacity_policy(const workload& load) { return evict::capacity{{.events = event_capacity(load)}}; }

// These policies need no watermark, so it stands in for processing time.
template <auto MakePolicy>
struct ticking_engine : engine_under<MakePolicy> {
  explicit ticking_engine(const workload& load) : engine_under<MakePolicy>(load) {}

  void advance(std::int64_t now, digest& out) {
    this->buffer.tick(seriate::processing_time{microseconds{now}}, add_to(out));
  }
  void flush(digest& out) { this->buffer.flush(add_to(out)); }
};

template <auto MakePolicy, template <class...> class Baseline>
row forced_row(const std::string& name, const workload& load) {
  return {"policies/" + name, load, line_up<in_batches, ticking_engine<MakePolicy>, event, Baseline>(), wide_goal};
}

std::vector<row> rows() {
  using workloads::typical;
  return {rule_row<age_rule>("max_age", workloads::returning),
          rule_row<count_rule>("max_events", workloads::tens),
          rule_row<terminal_rule>("terminal", typical),
          rule_row<period_rule>("custom", typical),
          forced_row<idle_policy, idle_map>("idle", typical),
          forced_row<wait_policy, waiting_map>("max_wait", typical),
          forced_row<capacity_policy, recency_map>("capacity", typical)};
}

const row_source source(rows);

}  // namespace
}  // namespace bench
