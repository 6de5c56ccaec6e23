// The buffer inside a `stream` with keys: a `session_buffer` or a `fold_buffer` whose core is a `keyed_engine`. It has
// the buffer's questions and state hooks, so snapshots treat it as they do the buffer.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <seriate/detail/facade/container.hpp>
#include <seriate/detail/facade/lazy_core.hpp>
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
class clocked_buffer : public facade::buffer<clocked_buffer<Buffer>, typename clocked_types<Buffer>::holder,
                                             typename Buffer::event_type, typename Buffer::time_type> {
  using base = typename clocked_buffer::buffer;
  using held = typename clocked_types<Buffer>::core;

 public:
  using key_type = typename Buffer::key_type;
  using lookup_type = typename Buffer::lookup_type;
  using eviction_type = typename Buffer::eviction_type;

  using base::base;
  using base::restore;

  /// An empty one with the settings of `model`.
  clocked_buffer(const Buffer& model, const time_rules& rules)
      : base(typename base::holder({core_access::of(model).settings(), rules}, model.get_allocator())) {}

  bool empty() const { return key_count() == 0; }
  std::size_t key_count() const { return this->core_.ask(&held::key_count); }
  bool contains(const lookup_type& key) const { return this->core_.ask(&held::contains, key); }
  auto events(const lookup_type& key) const { return this->core_.ask(&held::events_of, key); }
  const eviction_type& eviction() const noexcept { return this->core_.settings().eviction; }

  template <class Folding = Buffer>
  const typename Folding::state_type* state(const lookup_type& key) const {
    const held* const all = this->core_.peek();
    const record_id id = all == nullptr ? no_record : all->find(key);
    return id == no_record ? nullptr : all->table().contents().state_of(all->table().records()[id]);
  }

  std::size_t erase(const lookup_type& key) { return this->core_.outside_callback().erase(key); }

  void set_eviction(eviction_type eviction) {
    this->core_.outside_callback().table().set_eviction(eviction);
    detail::replace(this->core_.settings().eviction, eviction);
  }

  template <class Visitor>
  void visit(Visitor&& visitor) const {
    if (this->core_.peek() != nullptr) this->core_.peek()->visit(visitor);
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
