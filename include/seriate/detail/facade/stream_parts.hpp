// What a `stream` is made of, with keys and without: a buffer, and an *engine* that keeps its time.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <seriate/detail/support/arguments.hpp>
#include <seriate/detail/time/keyed_engine.hpp>
#include <seriate/detail/time/ordered_engine.hpp>
#include <seriate/fold_buffer.hpp>

namespace seriate::detail {

template <class Buffer>
concept folding_buffer = requires { typename Buffer::state_type; };

template <class Buffer>
struct clocked_types {
  using bare = std::remove_reference_t<decltype(core_access::of(std::declval<Buffer&>()))>;
  using settings = clocked_settings<typename bare::settings_type, folding_buffer<Buffer>>;
  using core = keyed_engine<settings, typename bare::core_type::holding_type>;
  using holder = lazy_core<core, settings, typename Buffer::allocator_type>;
};

/// The buffer inside a `stream` with keys: a `session_buffer` or a `fold_buffer` whose core is a `keyed_engine`. It has
/// the buffer's questions and state hooks, so snapshots treat it as they do the buffer.
template <class Buffer>
class clocked_buffer : public facade::keyed_container<clocked_buffer<Buffer>, typename clocked_types<Buffer>::holder,
                                                      typename Buffer::event_type, typename Buffer::time_type,
                                                      typename Buffer::eviction_type> {
  using base = typename clocked_buffer::keyed_container;
  using held = typename clocked_types<Buffer>::core;

 public:
  using base::base;
  using base::restore;
  using typename base::lookup_type;

  /// An empty one with the settings of `model`.
  clocked_buffer(const Buffer& model, const time_rules& rules)
      : base(typename base::holder({core_access::of(model).settings(), rules}, model.get_allocator())) {}

  const auto* state(const lookup_type& key) const
    requires folding_buffer<Buffer>
  {
    return this->core_.ask(&held::state_of, key);
  }

  template <class Range, class... More>
  void restore(const lookup_type& key, Range&& events, const key_state& state, More&&... more) {
    this->core_.outside_callback().restore_key(key, std::forward<Range>(events), state, std::forward<More>(more)...);
  }

  /// Its time stands where this one's does, so that keys can be restored into it.
  clocked_buffer empty_clone() const {
    clocked_buffer clone = base::empty_clone();
    if (const held* all = this->core_.peek()) clone.core_.get().time() = all->time();
    return clone;
  }
};

template <class Buffer>
concept keyed_buffer = requires { typename Buffer::lookup_type; };

/// With keys, the engine is the buffer's core. Whatever looks at the buffer or moves time first empties its inbox.
template <class Buffer>
class keyed_parts {
 public:
  static constexpr std::size_t callback_count = folding_buffer<Buffer> ? 2 : 1;
  static constexpr bool has_windows = clocked_types<Buffer>::settings::rule_type::has::window;

  /// The callbacks as the core takes them, or after a mistake some that do nothing.
  SERIATE_INLINE static decltype(auto) outlet(const auto& arguments) noexcept {
    auto& first = arguments.template callback<0>();
    using first_type = std::remove_reference_t<decltype(first)>;
    if constexpr (folding_buffer<Buffer>) {
      auto& second = arguments.template callback<1>();
      using second_type = std::remove_reference_t<decltype(second)>;
      if constexpr (detail::check_fold_callbacks<Buffer, first_type, second_type>()) {
        return fold_callbacks<first_type, second_type>{first, second};
      } else {
        return fold_callbacks<const ignore_all, const ignore_all>{ignored, ignored};
      }
    } else if constexpr (detail::check_callback<first_type, typename Buffer::session_type&>()) {
      return (first);
    } else {
      return ignore_all{};
    }
  }

  keyed_parts(Buffer&& buffer, const time_rules& rules, const auto&... time) : buffer_(buffer, rules) {
    (restore_time(time), ...);
    if (auto& held = core_access::of(buffer); held.peek() != nullptr) engine().adopt(held.outside_callback());
  }

  keyed_parts empty_clone() const {
    keyed_parts clone(buffer_.empty_clone());
    clone.restore_time(watermark_progress<typename Buffer::time_type>{});
    return clone;
  }
  void swap_state(keyed_parts& other) noexcept { buffer_.swap_state(other.buffer_); }

  SERIATE_INLINE auto& engine() const { return core_access::of(buffer_).get(); }
  auto& bare() { return core_access::of(buffer_).outside_callback(); }
  silence_judge& judge() { return bare().time(); }
  const clocked_buffer<Buffer>& buffer() const { return core_access::of(buffer_).peek(), buffer_; }
  clocked_buffer<Buffer>& lend_buffer() noexcept { return buffer_; }
  std::size_t size() const noexcept { return engine().size() + engine().waiting(); }
  bool empty() const noexcept { return engine().key_count() + engine().waiting() == 0; }
  void restore_time(const auto& saved) { engine().set_time(detail::restored<silence_judge>(judge().rules(), saved)); }
  static void forget_watermark() noexcept {}

 private:
  static constexpr ignore_all ignored{};

  explicit keyed_parts(clocked_buffer<Buffer>&& buffer) : buffer_(std::move(buffer)) {}

  mutable clocked_buffer<Buffer> buffer_;  // One that has been moved from makes a new core when it is asked.
};

/// Without keys, the engine owns the buffer, and answers the same calls itself.
template <class Buffer>
using stream_parts = std::conditional_t<keyed_buffer<Buffer>, keyed_parts<Buffer>, ordered_engine<Buffer>>;

}  // namespace seriate::detail
