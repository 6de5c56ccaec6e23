#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <seriate/detail/memory/memory.hpp>
#include <seriate/detail/support/callback_flag.hpp>

namespace seriate::detail {

/// Holds a container's settings, and makes its state from them on first use. So a new container allocates nothing, a
/// move is a pointer's, and what has been moved from is empty. `Core::adopt` moves another core's contents in.
template <class Core, class Settings, class Allocator>
class lazy_core {
  using traits = std::allocator_traits<Allocator>;

 public:
  using core_type = Core;
  using settings_type = Settings;
  using allocator_type = Allocator;
  /// A stream puts off some pushes until somebody looks, and those may throw.
  static constexpr bool is_always_settled = !requires(Core& core) { core.settle(); };

  lazy_core(Settings settings, const Allocator& allocator) : settings_(std::move(settings)), allocator_(allocator) {}

  // NOLINTBEGIN(*-move-constructor-init, cert-oop11-cpp): what has been moved from keeps its settings, and stays usable
  lazy_core(lazy_core&& other) noexcept(std::is_nothrow_copy_constructible_v<Settings>)
      : settings_(other.settings_), allocator_(other.allocator_), core_(std::exchange(other.core_, nullptr)) {}
  // NOLINTEND(*-move-constructor-init, cert-oop11-cpp)

  // NOLINTNEXTLINE(*-noexcept-move-*): between unequal allocators it allocates, as the standard containers do
  lazy_core& operator=(lazy_core&& other) noexcept((traits::propagate_on_container_move_assignment::value ||
                                                    traits::is_always_equal::value) &&
                                                   std::is_nothrow_copy_constructible_v<Settings>) {
    if (this == &other) return *this;
    constexpr bool propagates = traits::propagate_on_container_move_assignment::value;
    lazy_core next(other.settings_, propagates ? other.allocator_ : allocator_);
    if (next.allocator_ == other.allocator_) {
      next.swap_state(other);
    } else if (other.peek() != nullptr) {
      next.get().adopt(*other.core_);
      other.reset();
    }
    reset();
    detail::replace(settings_, next.settings_);
    detail::replace(allocator_, next.allocator_);
    swap_state(next);
    return *this;
  }

  ~lazy_core() { reset(); }

  const Settings& settings() const noexcept { return settings_; }
  Settings& settings() noexcept { return settings_; }
  const Allocator& allocator() const noexcept { return allocator_; }

  /// Null until the first `get`.
  SERIATE_INLINE const Core* peek() const {
    if constexpr (!is_always_settled) {
      if (core_ != nullptr) core_->settle();
    }
    return core_;
  }

  /// The core's answer or, before there is a core, the default value.
  template <class Question, class... Args>
  SERIATE_INLINE auto ask(Question question, const Args&... args) const {
    return peek() != nullptr ? (core_->*question)(args...) : decltype((core_->*question)(args...)){};
  }

  SERIATE_INLINE Core& get() {
    if (core_ == nullptr) create();
    return *core_;
  }

  /// The same, for a call that a callback must not make.
  SERIATE_INLINE Core& outside_callback() {
    Core& core = get();
    detail::refuse_call_if(core.in_callback());
    peek();
    return core;
  }

  lazy_core empty_clone() const { return {settings_, allocator_}; }

  void swap_state(lazy_core& other) noexcept {
    SERIATE_ASSERT(allocator_ == other.allocator_, "seriate: swap_state needs equal allocators");
    stop_if_in_callback();
    other.stop_if_in_callback();
    std::swap(core_, other.core_);
  }

  void shrink_to_fit() {
    if (core_ == nullptr) return;
    lazy_core tight = empty_clone();
    tight.get().adopt(outside_callback());
    swap_state(tight);
  }

 private:
  SERIATE_COLD void create() { core_ = detail::create<Core>(allocator_, settings_, allocator_); }

  /// For the calls that can't throw. To go on would free the events that the callback is looking at.
  void stop_if_in_callback() const noexcept {
    if constexpr (requires { core_->in_callback(); }) {
      detail::stop_if(core_ != nullptr && core_->in_callback());
    }
  }

  void reset() noexcept {
    stop_if_in_callback();
    detail::discard(allocator_, core_);
    core_ = nullptr;
  }

  Settings settings_;
  Allocator allocator_;
  Core* core_ = nullptr;
};

}  // namespace seriate::detail
