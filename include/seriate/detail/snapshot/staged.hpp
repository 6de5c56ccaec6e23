// What makes `load` all or nothing: a part is loaded into `destination()`, and is as it was unless `commit()` follows.
#pragma once

#include <concepts>
#include <ranges>
#include <sstream>
#include <type_traits>
#include <utility>

#include <seriate/detail/snapshot/archive.hpp>

namespace seriate::detail::snapshot {

template <class Part>
concept has_state_hooks = requires(Part& part) {
  { part.empty_clone() } -> std::same_as<Part>;
  part.swap_state(part);
};

/// A container claims to be copyable whatever it holds, and so does any class that has one as a member.
template <class T>
consteval bool is_surely_copyable() {
  if constexpr (std::is_trivially_copy_constructible_v<T>) {
    return true;
  } else if constexpr (requires { typename T::first_type; }) {
    return is_surely_copyable<typename T::first_type>() && is_surely_copyable<typename T::second_type>();
  } else if constexpr (std::ranges::range<T> && requires { typename T::allocator_type; }) {
    return std::is_copy_constructible_v<T> && is_surely_copyable<std::ranges::range_value_t<T>>();
  } else {
    return false;
  }
}

/// A part that is neither cloned nor copied is loaded in place, and gets its old state back from a snapshot.
template <class Part>
class staged {
 public:
  explicit staged(Part& target) : target_(target) {
    output_archive archive(undo_);
    archive << std::as_const(target_);
    archive.finish();
  }

  staged(const staged&) = delete;
  staged& operator=(const staged&) = delete;

  ~staged() {
    if (!touched_) return;
    try {
      input_archive archive(undo_);
      archive >> target_;
    } catch (...) {  // NOLINT(bugprone-empty-catch): the caller is about to get the exception that started this.
    }
  }

  Part& destination() noexcept {
    touched_ = true;
    return target_;
  }

  void commit() noexcept { touched_ = false; }

 private:
  Part& target_;
  std::stringstream undo_;
  bool touched_ = false;
};

template <has_state_hooks Part>
class staged<Part> {
 public:
  explicit staged(Part& target) : target_(target), clone_(target.empty_clone()) {}

  Part& destination() noexcept { return clone_; }
  void commit() noexcept { target_.swap_state(clone_); }

 private:
  Part& target_;
  Part clone_;
};

/// A copy keeps the members that `serialize` leaves out.
template <class Part>
  requires(!has_state_hooks<Part> && is_surely_copyable<Part>() && std::is_nothrow_move_assignable_v<Part>)
class staged<Part> {
 public:
  explicit staged(Part& target) : target_(target), copy_(std::as_const(target)) {}

  Part& destination() noexcept { return copy_; }
  void commit() noexcept { target_ = std::move(copy_); }

 private:
  Part& target_;
  Part copy_;
};

}  // namespace seriate::detail::snapshot
