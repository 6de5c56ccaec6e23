// `archive & part` for the library's parts, in any Boost archive.
#pragma once

#include <chrono>
#include <stdexcept>

#include <seriate/detail/snapshot/archive.hpp>

namespace seriate {
namespace detail::snapshot {

/// Specialised for each of the library's parts:
///
///     kind      Its name in the snapshot, such as "a watermark".
///     time      Its type of time, or void if it has none.
///     version   Raised whenever its fields change.
///     write(archive, part)                    Writes the fields of the newest version.
///     read(archive, part, stored_version)     Fills an empty part from the fields of that or any earlier version.
///
/// A container whose changes a checkpoint can follow also has this:
///
///     transfer_progress(archive, part)        Writes or restores the state that belongs to none of its items.
template <class Part>
struct part_format {};

template <class Part>
concept library_part = requires { part_format<Part>::version; };

template <library_part Part>
std::string describe_part() {
  using time = typename part_format<Part>::time;
  std::string text = part_format<Part>::kind;
  if constexpr (!std::is_void_v<time>) text += " with times in " + describe_scalar<time>();
  if constexpr (requires { typename time::clock; }) {
    using clock = typename time::clock;
    if (std::is_same_v<clock, std::chrono::system_clock>) text += " of the system clock";
    if (std::is_same_v<clock, std::chrono::steady_clock>) text += " of the steady clock";
  }
  return text;
}

template <library_part Part>
void write_heading(auto& archive) {
  snapshot::write(archive, "kind", describe_part<Part>());
  snapshot::write(archive, "version", std::uint32_t{part_format<Part>::version});
}

/// Refuses another kind of part, or a later version. Returns the stored version.
template <library_part Part>
std::uint32_t read_heading(auto& archive) {
  using format = part_format<Part>;
  snapshot::check_description(archive, "kind", describe_part<Part>());
  const auto version = snapshot::read<std::uint32_t>(archive, "version");
  if (version > format::version) refuse_version(format::kind, version, format::version);
  return version;
}

/// Has `fill(clone, stored_version)` load an empty clone, and swaps that in. If this throws, the part is as it was.
template <library_part Part>
void replace_state(auto& archive, Part& part, auto fill) {
  const std::uint32_t version = snapshot::read_heading<Part>(archive);
  Part loaded = part.empty_clone();
  try {
    fill(loaded, version);
  } catch (const std::invalid_argument& impossible_state) {  // That is what a part's `restore` throws.
    refuse_damaged(impossible_state.what());
  }
  part.swap_state(loaded);
}

template <class Archive, library_part Part>
void serialize_whole(Archive& archive, Part& part) {
  if constexpr (Archive::is_loading::value) {
    snapshot::replace_state(
        archive, part, [&](Part& loaded, std::uint32_t version) { part_format<Part>::read(archive, loaded, version); });
  } else {
    snapshot::write_heading<Part>(archive);
    part_format<Part>::write(archive, part);
  }
}

template <class Part>
concept has_table =
    requires(output_archive& archive, const Part& part) { part_format<Part>::transfer_progress(archive, part); };

/// How a container goes into a checkpoint's head. checkpoint/engine.hpp has an overload of `serialize` for that, but a
/// file that exports a class may not include it. There the container gets the table number 0, and is stored whole.
/// The linker may also pick that file's code for the whole program, so the overload sets this pointer.
template <class Archive, class Part>
inline void (*serialize_in_head)(Archive&, Part&) = [](Archive& archive, Part& part) {
  std::uint64_t table = 0;
  snapshot::transfer(archive, "table", table);
  if (table != 0) refuse_type("a table", "none", "Include <seriate/checkpoint.hpp> where the class is exported");
  snapshot::serialize_whole(archive, part);
};

}  // namespace detail::snapshot

template <class Archive, class Part>
  requires detail::snapshot::library_part<Part>
void serialize(Archive& archive, Part& part, unsigned /*version*/) {
  if constexpr (detail::snapshot::has_table<Part> && detail::snapshot::checkpoint_archive<Archive>) {
    if (archive.owner != nullptr) return detail::snapshot::serialize_in_head<Archive, Part>(archive, part);
  }
  detail::snapshot::serialize_whole(archive, part);
}

}  // namespace seriate
