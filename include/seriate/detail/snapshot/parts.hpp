// Writes and reads a list of parts. Loading is all or nothing: each part is *staged*, which means that it is loaded
// into `destination()`, and is as it was unless `commit()` follows.
#pragma once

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

/// A part that is neither cloned nor copied is loaded in place, and gets its old state back from an archive in memory.
/// That is of the kind which loads it (see `basic_output_archive`), so that no other kind is compiled for it.
template <class Part, class Owner>
struct staged : pinned {
  explicit staged(Part& target) : target_(target) { basic_output_archive<Owner>{undo_} << std::as_const(target_); }

  ~staged() {
    if (!touched_) return;
    try {
      byte_source source({undo_.data(), undo_.size()});
      basic_input_archive<Owner>{source} >> target_;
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
  byte_buffer undo_;
  bool touched_ = false;
};

template <has_state_hooks Part, class Owner>
struct staged<Part, Owner> {
  Part& target;
  Part clone = target.empty_clone();

  Part& destination() noexcept { return clone; }
  void commit() noexcept { target.swap_state(clone); }
};

/// A copy keeps the members that `serialize` leaves out.
template <class Part, class Owner>
  requires(!has_state_hooks<Part> && is_surely_copyable<Part>() && std::is_nothrow_move_assignable_v<Part>)
struct staged<Part, Owner> {
  Part& target;
  Part copy = Part(std::as_const(target));

  Part& destination() noexcept { return copy; }
  void commit() noexcept { target = std::move(copy); }
};

void save_parts(auto& archive, const auto&... parts) {
  snapshot::write(archive, "parts", std::uint32_t{sizeof...(parts)});
  ((archive << parts), ...);
}

/// `archive` reads from `source`, which must hold the parts and no more.
template <class Owner, class... Parts>
void load_parts(basic_input_archive<Owner>& archive, byte_source& source, Parts&... parts) try {
  if (const auto count = read<std::uint32_t>(archive, "parts"); count != sizeof...(Parts)) {
    refuse_type(join({count, count == 1 ? " part" : " parts"}), sizeof...(Parts),
                "Load it with the earlier list of parts");
  }
  [&](auto&&... stages) {
    ((archive >> stages.destination()), ...);
    source.finish();
    (stages.commit(), ...);
  }(staged<Parts, Owner>{parts}...);
} catch (const boost::archive::archive_exception& error) {
  refuse(snapshot_fault::other_type, {"the snapshot is of another type: ", error.what()});
}

}  // namespace seriate::detail::snapshot
