// The buffer inside a `stream` with keys: a `session_buffer` or a `fold_buffer` whose core is a `keyed_engine`. It has
// the buffer's questions and state hooks, so snapshots treat it as they do the buffer.
#pragma once

#include <type_traits>
#include <utility>

#include <seriate/detail/facade/keyed_buffer.hpp>
#include <seriate/detail/time/keyed_engine.hpp>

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

}  // namespace seriate::detail
