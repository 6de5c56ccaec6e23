// `archive & part` for the library's parts, in any Boost archive. Each part's fields are in a file of its own.
#pragma once

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <seriate/detail/snapshot/chrono.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate {
namespace detail::snapshot {

/// Specialised for each of the library's parts, over the part's public hooks alone:
///
///     kind      Its name in the snapshot, such as "a watermark".
///     time      Its type of time, or void if it has none.
///     version   Raised whenever its fields change.
///     write(archive, part)                    Writes the fields of the newest version.
///     read(archive, part, stored_version)     Fills an empty part from the fields of that or any earlier version.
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

template <library_part Part, class Archive>
void write_heading(Archive& archive) {
  snapshot::write(archive, "kind", describe_part<Part>());
  snapshot::write(archive, "version", std::uint32_t{part_format<Part>::version});
}

/// Refuses another kind of part, or a later version. Returns the stored version.
template <library_part Part, class Archive>
std::uint32_t read_heading(Archive& archive) {
  snapshot::check_description(archive, "kind", describe_part<Part>());
  const auto version = snapshot::read<std::uint32_t>(archive, "version");
  check_version(part_format<Part>::kind, version, part_format<Part>::version);
  return version;
}

/// Runs `restore`, which calls a part's hooks. They throw `invalid_argument` at a state that can't be.
void refusing_impossible_state(auto restore) {
  try {
    restore();
  } catch (const std::invalid_argument& impossible_state) {
    refuse_damaged(impossible_state.what());
  }
}

/// If loading throws, the part is as it was.
template <class Archive, library_part Part>
void serialize_whole(Archive& archive, Part& part) {
  if constexpr (Archive::is_loading::value) {
    const std::uint32_t version = snapshot::read_heading<Part>(archive);
    Part loaded = part.empty_clone();
    snapshot::refusing_impossible_state([&] { part_format<Part>::read(archive, loaded, version); });
    part.swap_state(loaded);
  } else {
    snapshot::write_heading<Part>(archive);
    part_format<Part>::write(archive, part);
  }
}

}  // namespace detail::snapshot

template <class Archive, class Part>
  requires detail::snapshot::library_part<Part>
void serialize(Archive& archive, Part& part, unsigned /*version*/) {
  detail::snapshot::serialize_whole(archive, part);
}

}  // namespace seriate
