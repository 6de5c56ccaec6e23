#include "session_cases.hpp"

#include <span>

#include "steps.hpp"

namespace model {
namespace {

template <class Recipe>
class subject final : public session_subject {
  using event = typename Recipe::event;
  using buffer = typename Recipe::buffer;
  using times = axis<typename Recipe::time>;

 public:
  subject(const knobs& settings, scarce_memory& memory, typename Recipe::carrier carry)
      : knobs_(settings),
        buffer_(std::make_unique<buffer>(Recipe::policy::template make<typename Recipe::time>(settings),
                                         allocator_on<typename buffer::allocator_type>(memory))),
        carry_(carry != nullptr ? carry : &carry_by_hooks) {
    set_up(*buffer_);
  }

  [[nodiscard]] session_rules rules() const override {
    session_rules rules;
    rules.highest = times::highest;
    rules.ranked = std::is_same_v<typename Recipe::compare, by_rank>;
    rules.event_bytes = [](const record& r) { return sizeof(event) + (is_owning<event> ? heap_bytes_of(r.id) : 0); };
    // What a key costs is the library's to say. It must be the same for all, but for the length of a name.
    buffer lone = buffer_->empty_clone();
    const record first{.id = 1};
    check(lone.push(event::from(first)) == seriate::push_result::accepted, "a new buffer accepts any time");
    rules.key_bytes = [each = lone.bytes() - rules.event_bytes(first)](std::uint64_t key) {
      return each + (is_owning<event> ? name_of(key).size() : 0);
    };
    Recipe::policy::describe(knobs_, rules);
    return rules;
  }

  [[nodiscard]] observation observe() const override {
    observation seen{buffer_->size(),
                     buffer_->key_count(),
                     buffer_->bytes(),
                     buffer_->empty(),
                     times::moment_of(buffer_->watermark()),
                     buffer_->stats(),
                     {},
                     {}};
    if (const auto next = buffer_->next_advance()) seen.next_advance = times::moment_of(*next);
    if (const auto next = buffer_->next_tick()) seen.next_tick = next->time_since_epoch().count();
    return seen;
  }

  [[nodiscard]] bool contains(std::uint64_t key) const override { return buffer_->contains(key_of(key)); }

  [[nodiscard]] std::vector<visited_key> visit() const override {
    std::vector<visited_key> keys;
    buffer_->visit([&](const auto& key, const auto& events, const seriate::key_state& state) {
      keys.push_back({number_of(key), records_of(events), state.had_stragglers, state.evicting});
    });
    return keys;
  }

  bool push(const record& r) override {
    event offered = event::from(r);
    if (buffer_->push(std::move(offered)) == seriate::push_result::accepted) return true;
    check_equal(record_of(offered), r, "a late event");  // NOLINT(bugprone-use-after-move)
    return false;
  }

  void push_range(const records& batch, records& late) override {
    std::vector<event> offered = events_from<event>(batch);
    const auto on_late = [&](const event& e) { late.push_back(record_of(e)); };
    if constexpr (is_owning<event>) {
      buffer_->push_range(std::move(offered), on_late);
    } else {
      buffer_->push_range(std::span<const event>(offered), on_late);
    }
  }

  seriate::delivery deliver(const call& request, const responder& respond) override {
    const auto on_session = [&](typename buffer::session_type& session) {
      const delivered_session seen{number_of(session.key()), session.reason(), session.had_stragglers(),
                                   records_of(session.events()), session.forced_by()};
      const response answer = respond(seen);
      if (answer.keep != 0) session.keep_last(answer.keep);
      if (answer.takes) {
        const std::span<event> taken = session.take();
        check_equal(taken.size(), seen.events.size() - answer.keep, "the size of take()");
        const std::vector<event> moved(std::make_move_iterator(taken.begin()), std::make_move_iterator(taken.end()));
        check_equal(number_of(session.key()), seen.key, "the key after take()");
      }
      if (answer.throws) throw interruption{};
    };
    switch (request.kind) {
      case call_kind::advance:
        return buffer_->advance(times::time(request.watermark), on_session, request.limit);
      case call_kind::tick:
        return buffer_->tick(seriate::processing_time(std::chrono::nanoseconds(request.now)), on_session,
                             request.limit);
      case call_kind::close:
        return buffer_->close(key_of(request.key), on_session, request.limit);
      case call_kind::flush:
        break;
    }
    return buffer_->flush(on_session, request.limit);
  }

  [[nodiscard]] records events(std::uint64_t key) const override { return records_of(buffer_->events(key_of(key))); }

  std::size_t erase(std::uint64_t key) override { return buffer_->erase(key_of(key)); }

  void set_knobs(const knobs& settings) override {
    buffer_->set_eviction(Recipe::policy::template make<typename Recipe::time>(settings));
    knobs_ = settings;
  }

  void shrink_to_fit() override { buffer_->shrink_to_fit(); }

  void move_elsewhere(bool by_assignment) override { model::move_elsewhere(buffer_, by_assignment); }

  void restart() override { model::restart(*buffer_, carry_); }

 private:
  static auto key_of(std::uint64_t key) {
    if constexpr (is_owning<event>) {
      return name_of(key);
    } else {
      return key;
    }
  }

  static void carry_by_hooks(const buffer& from, buffer& to) {
    to.restore(from.progress());
    from.visit([&](const auto& key, const auto& events, const seriate::key_state& state) {
      for_each_piece(records_of(events),
                     [&](const records& piece) { to.restore(key, events_from<event>(piece), state); });
    });
  }

  knobs knobs_;
  std::unique_ptr<buffer> buffer_;
  typename Recipe::carrier carry_;
};

}  // namespace

template <class Recipe>
session_case case_of(const char* name, typename Recipe::carrier carry) {
  return {name, axis<typename Recipe::time>::highest, [carry](const knobs& settings, scarce_memory& memory) {
            return std::make_unique<subject<Recipe>>(settings, memory, carry);
          }};
}

#define MODEL_INSTANTIATE(name) template session_case case_of<recipes::name>(const char*, recipes::name::carrier);
MODEL_SESSION_RECIPES(MODEL_INSTANTIATE)

}  // namespace model
