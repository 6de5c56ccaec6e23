// Drives a reorder_buffer through one random schedule, beside a vector that is kept stably sorted.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include <seriate/reorder_buffer.hpp>
#include <seriate/types/functors.hpp>

#include "events.hpp"
#include "steps.hpp"

namespace model {

template <class Event, class Compare, class Allocator>
class reorder_schedule {
  using times = axis<typename Event::time_type>;
  static constexpr bool ranked = std::is_same_v<Compare, by_rank>;

 public:
  using buffer = seriate::reorder_buffer<Event, seriate::member<&Event::time>, Compare, Allocator>;
  using carrier = void (*)(const buffer& from, buffer& to);

  /// `batch` is the most events that one step pushes. See `first_failure`.
  static std::string check_seeds(unsigned seeds, std::size_t batch, carrier carry = &carry_by_hooks) {
    return first_failure(seeds, [&](trial& dice) {
      check_for_leaks([&](scarce_memory& memory) { reorder_schedule(dice, memory, batch, carry).run(); });
    });
  }

 private:
  reorder_schedule(trial& dice, scarce_memory& memory, std::size_t batch, carrier carry)
      : dice_(dice),
        memory_(memory),
        batch_(batch),
        steps_(batch < 100 ? 200 : 40),
        reach_(dice.pick<moment>({2, 30, 1000, 100'000})),
        time_(dice, times::highest, reach_ * steps_ / 8),
        most_(dice.one_in(3) ? 1 + dice.below(3 * batch) : seriate::no_limit),
        calm_(dice.one_in(2)),
        buffer_(std::make_unique<buffer>(seriate::size_limit{most_}, seriate::member<&Event::time>{}, Compare{},
                                         allocator_on<Allocator>(memory))),
        carry_(carry) {
    set_up(*buffer_);
    dice.note("size limit", static_cast<std::ptrdiff_t>(most_));
  }

  static void carry_by_hooks(const buffer& from, buffer& to) {
    to.restore(from.progress());
    from.visit([&](std::span<const Event> events) { to.restore(events_from<Event>(records_of(events))); });
  }

  void run() {
    for (unsigned step = 0; step < steps_; ++step) {
      take_step();
      compare();
    }
    if (dice_.one_in(4)) return;
    while (!held_.empty()) flush(seriate::no_limit);
    compare();
  }

  void take_step() {
    time_.drift(reach_ / 4 + 1);
    if (dice_.one_in(200)) time_.leap_to(time_.anywhere());
    const auto roll = dice_.below(200);
    if (roll < 50) return push_each(draw_batch(1 + dice_.below(batch_ / 8)));
    if (roll < 110) return push_range(draw_batch(dice_.up_to(batch_)));
    if (roll < 180) return advance(draw_watermark(), draw_limit());
    if (roll < 182) return flush(draw_limit());
    if (roll < 183) return flush_in_slices();
    if (roll < 184) return change_size_limit();
    if (roll < 188) return attempt(dice_, memory_, "shrink_to_fit", [&] { buffer_->shrink_to_fit(); });
    if (roll < 192) return move_elsewhere(buffer_, dice_.one_in(2));
    attempt(dice_, memory_, "restart", [&] { restart(*buffer_, carry_); });
  }

  void flush_in_slices() {
    for (int slice = 0; slice < 12; ++slice) {
      flush(1 + dice_.below(3));
      push_each(draw_batch(1 + dice_.below(batch_ / 8 + 4)));
    }
  }

  void change_size_limit() {
    most_ = dice_.one_in(2) ? 1 + dice_.below(3 * batch_) : seriate::no_limit;
    dice_.note("size limit", static_cast<std::ptrdiff_t>(most_));
    buffer_->set_limit(seriate::size_limit{most_});
  }

  std::size_t draw_limit() { return dice_.one_in(3) ? dice_.up_to(batch_) : seriate::no_limit; }

  moment draw_watermark() {
    if (held_.empty() || dice_.one_in(2)) return time_.behind(reach_);
    return std::min(time_.now(), time_.beside(held_[dice_.below(held_.size())].time));
  }

  records draw_batch(std::size_t size) {
    if (calm_ && !dice_.one_in(16)) return draw_nearly_ordered(size);
    const auto reach = dice_.pick<moment>({0, 2, reach_, reach_, 50 * reach_});
    records batch;
    while (batch.size() < size) {
      moment time = dice_.one_in(4) ? time_.behind(reach) : time_.ahead(reach);
      if (dice_.one_in(40)) time = dice_.one_in(2) ? time_.anywhere() : time_.beside(watermark_);
      batch.push_back({0, time, ++last_id_});
    }
    return batch;
  }

  records draw_nearly_ordered(std::size_t size) {
    const auto reach = dice_.pick<moment>({0, 2, reach_ / 8});
    records batch;
    while (batch.size() < size) {
      if (dice_.one_in(4)) time_.drift(1);
      batch.push_back({0, std::max(watermark_, time_.ahead(reach)), ++last_id_});
    }
    return batch;
  }

  bool push_to_model(const record& r) {
    ++stats_.pushed;
    if (r.time < watermark_) {
      ++stats_.late;
      return false;
    }
    insert_sorted(held_, r, ranked);
    return true;
  }

  void push_each(const records& batch) {
    for (const record& r : batch) {
      dice_.note("push", r);
      Event offered = Event::from(r);
      auto result = seriate::push_result::late;
      if (runs_to_its_end(dice_, memory_, [&] { result = buffer_->push(std::move(offered)); })) {
        check_equal(result == seriate::push_result::accepted, push_to_model(r), "accepted");
      }
      if (result == seriate::push_result::late) check_equal(record_of(offered), r, "an event that was not accepted");
    }
  }

  void push_range(const records& batch) {
    dice_.note("push_range", batch);
    records late;
    const auto on_late = [&](const Event& event) { late.push_back(record_of(event)); };
    const bool whole =
        runs_to_its_end(dice_, memory_, [&] { buffer_->push_range(events_from<Event>(batch), on_late); });
    const std::size_t offered = whole ? batch.size() : buffer_->stats().pushed - stats_.pushed;
    check_late(batch, offered, late, [&](const record& r) { return push_to_model(r); });
  }

  /// Checks a call that should deliver the first `due` events. Returns the time of the last that it did deliver.
  template <class Call>
  moment deliver(std::size_t due, std::size_t limit, Call call) {
    const bool may_throw = dice_.one_in(8);
    records seen;
    const auto on_events = [&](std::span<Event> events) {
      check(!events.empty(), "no batch is empty");
      for (Event& event : events) seen.push_back(record_of(Event(std::move(event))));
      if (may_throw && dice_.one_in(2)) throw interruption{};
    };
    seriate::delivery result;
    const bool whole = runs_to_its_end(dice_, memory_, [&] { result = call(on_events); });
    // Only with many events can a call use up the work that its limit allows on anything but deliveries.
    const bool may_tire = limit != seriate::no_limit && held_.size() > 500 && result.more;
    const std::size_t count = std::min({due, limit, whole && !may_tire ? due : seen.size()});
    check_equal(seen, records(held_.data(), held_.data() + count), "what is delivered");
    if (whole)
      check(result == seriate::delivery{count, due > limit || may_tire},
            "a call says what it delivered, and if more is due");
    held_.erase(held_.begin(), held_.begin() + static_cast<std::ptrdiff_t>(count));
    stats_.delivered += count;
    return seen.empty() ? 0 : seen.back().time;
  }

  std::size_t count_while(auto predicate) const {
    return static_cast<std::size_t>(std::partition_point(held_.begin(), held_.end(), predicate) - held_.begin());
  }

  void advance(moment watermark, std::size_t limit) {
    dice_.note("advance", watermark, "limit", static_cast<std::ptrdiff_t>(limit));
    watermark_ = std::max(watermark_, watermark);
    std::size_t due = count_while([&](const record& r) { return r.time < watermark_; });
    moment goal = watermark_;
    if (held_.size() - due > most_) {
      due = held_.size() - most_;
      goal = held_[due - 1].time;
      if (ranked && goal < times::highest) {
        due = count_while([&](const record& r) { return r.time <= goal; });
        ++goal;
      }
    }
    const std::size_t rest = held_.size() - due;
    const moment last =
        deliver(due, limit, [&](auto& f) { return buffer_->advance(times::time(watermark), f, limit); });

    // A call that stops half-way need only have moved the watermark far enough to keep the output in order.
    const moment least = held_.size() == rest ? goal : std::max(watermark_, last);
    watermark_ = times::moment_of(buffer_->watermark());
    check(least <= watermark_ && watermark_ <= goal, "the watermark follows what the size limit releases");
  }

  void flush(std::size_t limit) {
    dice_.note("flush, limit", static_cast<std::ptrdiff_t>(limit));
    deliver(held_.size(), limit, [&](auto& f) { return buffer_->flush(f, limit); });
  }

  void compare() const {
    std::size_t bytes = held_.size() * sizeof(Event);
    for (const record& r : held_) bytes += is_owning<Event> ? heap_bytes_of(r.id) : 0;
    check_equal(buffer_->size(), held_.size(), "size()");
    check_equal(buffer_->empty(), held_.empty(), "empty()");
    check_equal(buffer_->bytes(), bytes, "bytes()");
    check_equal(times::moment_of(buffer_->watermark()), watermark_, "watermark()");
    check(buffer_->stats() == stats_, "stats() are the model's");
    check_equal(token::alive, is_owning<Event> ? held_.size() : 0, "the number of events alive");
    const auto next = buffer_->next_advance();
    if (held_.empty()) {
      check(!next, "an empty buffer asks for no call");
    } else if (held_.front().time < times::highest) {
      check(next && times::moment_of(*next) <= std::max(held_.front().time + 1, watermark_),
            "nothing is due before next_advance()");
    }
  }

  trial& dice_;
  scarce_memory& memory_;
  std::size_t batch_;
  unsigned steps_;
  moment reach_;
  timeline time_;
  std::size_t most_;
  bool calm_;  // Most batches come nearly in order, and none of their events is late.
  std::unique_ptr<buffer> buffer_;
  carrier carry_;
  records held_;
  moment watermark_ = 0;
  seriate::stats stats_;
  std::uint32_t last_id_ = 0;
};

template <class Time, class Compare = seriate::arrival_order>
using plain_reordering =
    reorder_schedule<plain_event<Time>, Compare, std::pmr::polymorphic_allocator<plain_event<Time>>>;

template <class Time, class Compare = seriate::arrival_order>
using owning_reordering =
    reorder_schedule<owning_event<Time>, Compare, std::pmr::polymorphic_allocator<owning_event<Time>>>;

}  // namespace model
