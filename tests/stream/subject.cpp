#include "subject.hpp"

#include <sstream>
#include <stdexcept>

#include <boost/serialization/vector.hpp>
#include <seriate/seriate.hpp>
#include <seriate/snapshot.hpp>

namespace rig {
namespace {

namespace evict = seriate::evict;
using seriate::source_id;

struct collected {
  std::vector<event> events;
  void serialize(auto& archive, unsigned /*version*/) { archive & events; }
};

struct is_last {
  bool operator()(const event& e) const { return e.is_last != 0; }
};

template <class Buffer>
class streamed final : public subject {
 public:
  streamed(Buffer buffer, const settings& chosen)
      : stream_(std::move(buffer), {.max_delay = chosen.delay, .refuses_late = chosen.refuses_late}) {}

  source_id add_source() override { return stream_.add_source(); }
  void caught_up(source_id source) override { stream_.caught_up(source); }
  void fell_behind(source_id source) override { stream_.fell_behind(source); }
  void finish(source_id source) override { stream_.finish(source); }

  void reached(source_id source, instant time) override {
    repeat([&](auto&... to) { return stream_.reached(source, time, to..., work_limit); });
  }

  void push(source_id source, std::span<const event> events) override {
    if (events.size() != 1) {
      with_callbacks([&](auto&... to) { return stream_.push_range(source, events, to..., out.on_late, work_limit); });
    } else if (with_callbacks([&](auto&... to) { return stream_.push(source, events[0], to..., work_limit); }) ==
               seriate::push_result::late) {
      out.on_late(events[0]);
    }
    if (work_limit != seriate::no_limit) repeat([&](auto&... to) { return stream_.poll(to..., work_limit); });
  }

  void tick(span now) override {
    repeat([&](auto&... to) { return stream_.tick(seriate::processing_time(now), to..., work_limit); });
  }

  std::optional<span> next_tick() const override {
    const auto next = stream_.next_tick();
    return next ? std::optional(std::chrono::ceil<span>(next->time_since_epoch())) : std::nullopt;
  }

  void flush() override {
    repeat([&](auto&... to) { return stream_.flush(to..., work_limit); });
    const seriate::stats counts = stream_.stats();
    if (!stream_.empty() || counts.pushed != counts.delivered + counts.late) throw std::logic_error("it kept events");
  }

  void reload() override {
    std::stringstream bytes;
    seriate::save(bytes, stream_);
    auto loaded = stream_.empty_clone();
    seriate::load(bytes, loaded);
    if (loaded.progress() != stream_.progress()) throw std::logic_error("its progress changed in a snapshot");
    stream_ = std::move(loaded);
  }

  void visit_clocks() const override {
    if constexpr (requires { stream_.key_count(); }) stream_.visit_own_clocks(out.on_clock);
  }

  std::size_t size() const override { return stream_.size(); }
  std::size_t bytes() const override { return stream_.bytes(); }

 private:
  struct fold {
    listener& out;
    void operator()(std::int64_t /*key*/, collected& state, const event& e) const {
      state.events.push_back(e);
      out.on_event(e);
    }
  };

  struct deliver {
    listener& out;
    const seriate::stream<Buffer>& from;
    void operator()(std::span<event> events) const {
      for (const event& e : events) out.on_event(e);
    }
    void operator()(auto& session) const
      requires requires { session.key(); }
    {
      if (const auto offset = from.clock_offset(session.key())) out.on_clock(session.key(), *offset);
      if constexpr (requires { session.state(); }) {
        out.on_session(session.state().events, session.had_stragglers());
      } else {
        out.on_session(session.events(), session.had_stragglers());
      }
    }
  };

  auto with_callbacks(auto call) {
    const deliver last{out, stream_};
    if constexpr (requires { typename Buffer::state_type; }) {
      const fold first{out};
      return call(first, last);
    } else {
      return call(last);
    }
  }

  void repeat(auto call) {
    while (with_callbacks(call).more) continue;
  }

  seriate::stream<Buffer> stream_;
};

class watermarked final : public subject {
 public:
  explicit watermarked(const settings& chosen) : mark_({.max_delay = chosen.delay}) {}

  source_id add_source() override { return mark_.add_source(); }
  void caught_up(source_id source) override { mark_.caught_up(source); }
  void fell_behind(source_id source) override { mark_.fell_behind(source); }
  void finish(source_id source) override { mark_.finish(source); }

  void reached(source_id source, instant time) override {
    mark_.reached(source, time);
    buffer_.advance(mark_.value(), to_);
  }

  void push(source_id source, std::span<const event> events) override {
    for (const event& e : events) mark_.observe(source, e.time);
    buffer_.push_range(events, out.on_late);
    buffer_.advance(mark_.value(), to_);
  }

  void tick(span now) override {
    mark_.tick(seriate::processing_time(now));
    buffer_.advance(mark_.value(), to_);
  }

  std::optional<span> next_tick() const override { throw std::logic_error("a watermark has no next tick"); }
  void flush() override { buffer_.flush(to_); }
  void reload() override { mark_.restore(mark_.progress()); }
  std::size_t size() const override { return buffer_.size(); }
  std::size_t bytes() const override { return buffer_.bytes(); }

 private:
  seriate::watermark<instant> mark_;
  seriate::reorder_buffer<event, seriate::member<&event::time>> buffer_;
  std::function<void(std::span<event>)> to_ = [this](std::span<event> events) {
    for (const event& e : events) out.on_event(e);
  };
};

}  // namespace

std::unique_ptr<subject> make_subject(const settings& chosen) {
  const auto over = [&]<class Buffer>(Buffer buffer) {
    return std::make_unique<streamed<Buffer>>(std::move(buffer), chosen);
  };
  constexpr seriate::member<&event::key> key;
  constexpr seriate::member<&event::time> time;
  const evict::inactivity gap{chosen.gap};
  const evict::any_of rules{gap, evict::max_age{chosen.max_age}, evict::max_events{chosen.max_events},
                            evict::terminal{is_last{}}};
  switch (chosen.type) {
    case kind::plain_sessions:
      return over(seriate::make_session_buffer<event>(key, time, gap));
    case kind::sessions:
      return over(seriate::make_session_buffer<event>(key, time, rules));
    case kind::limited:
      return over(seriate::make_session_buffer<event>(
          key, time,
          evict::any_of{gap, evict::idle{chosen.idle}, evict::max_wait{chosen.max_wait},
                        evict::capacity{{.events = chosen.capacity}}}));
    case kind::folded:
      return over(seriate::make_fold_buffer<event, collected>(key, time, rules));
    case kind::windows:
      return over(seriate::make_session_buffer<event>(key, time, evict::window{chosen.gap}));
    case kind::folded_windows:
      return over(seriate::make_fold_buffer<event, collected>(key, time, evict::window{chosen.gap}));
    case kind::ordered:
      return over(seriate::make_reorder_buffer<event>(time, seriate::size_limit{chosen.capacity}));
    case kind::bare_ordered:
      break;
  }
  return std::make_unique<watermarked>(chosen);
}

}  // namespace rig
