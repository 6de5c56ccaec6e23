// Saves and loads buffers, wheels, watermarks and the caller's own state as one unit. See docs/snapshots.md.
//
// A part is one of the library's, or any value that Boost.Serialization can write. Link to seriate::snapshot.
#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <istream>
#include <ostream>
#include <string>
#include <tuple>

#include <boost/archive/archive_exception.hpp>

#include <seriate/detail/snapshot/archive.hpp>
#include <seriate/detail/snapshot/chrono.hpp>
#include <seriate/detail/snapshot/parts.hpp>
#include <seriate/detail/snapshot/replacement_file.hpp>
#include <seriate/detail/snapshot/staged.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate {
namespace detail::snapshot {

template <class Archive, class... Parts>
void save_parts(Archive& archive, const Parts&... parts) {
  snapshot::write(archive, "parts", std::uint32_t{sizeof...(Parts)});
  ((archive << parts), ...);
}

/// Runs `check_rest` once the whole snapshot has been read, while the targets can still be left as they were.
template <class Archive, class Check, class... Parts>
void load_parts(Archive& archive, Check check_rest, Parts&... parts) {
  if (const auto count = read<std::uint32_t>(archive, "parts"); count != sizeof...(Parts)) {
    refuse_type(std::to_string(count) + (count == 1 ? " part" : " parts"), std::to_string(sizeof...(Parts)));
  }
  std::tuple<staged<Parts>...> stages(parts...);
  try {
    std::apply([&](auto&... stage) { ((archive >> stage.destination()), ...); }, stages);
  } catch (const boost::archive::archive_exception& error) {
    throw snapshot_error(snapshot_fault::other_type, std::string("the snapshot is of another type: ") + error.what());
  }
  archive.finish();
  check_rest();
  std::apply([](auto&... stage) { (stage.commit(), ...); }, stages);
}

/// Puts the file's name before the cause of whatever `operation` refuses.
template <class Operation>
void on_file(const std::filesystem::path& path, Operation operation) {
  try {
    operation();
  } catch (const snapshot_error& error) {
    throw snapshot_error(error.cause(), path.string() + ": " + error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    throw snapshot_error(snapshot_fault::io, path.string() + ": " + error.code().message());
  }
}

}  // namespace detail::snapshot

/// Writes the parts to a binary stream, and flushes it. It takes O(state) time and O(1) memory, and never seeks.
/// Throws `snapshot_error` if the stream fails; `load` refuses what was written until then.
template <class... Parts>
void save(std::ostream& stream, const Parts&... parts) {
  detail::snapshot::output_archive archive(stream);
  detail::snapshot::save_parts(archive, parts...);
  archive.finish();
}

/// Replaces the state of the parts, which keep their settings, with that of the next snapshot in a binary stream.
/// Throws `snapshot_error` with the cause. If anything throws, the parts are as they were.
template <class... Parts>
void load(std::istream& stream, Parts&... parts) {
  detail::snapshot::input_archive archive(stream);
  detail::snapshot::load_parts(archive, [] {}, parts...);
}

/// `save`, to a file that is replaced in one step and is on the disk when this returns.
template <class... Parts>
void save_file(const std::filesystem::path& path, const Parts&... parts) {
  detail::snapshot::on_file(path, [&] {
    detail::snapshot::replacement_file file(path);
    try {
      seriate::save(file.stream(), parts...);
    } catch (const snapshot_error& error) {
      if (file.stream()) throw;
      detail::snapshot::refuse_file(error.what());
    }
    file.commit();
  });
}

/// `load`, from a file that holds one snapshot and nothing else.
template <class... Parts>
void load_file(const std::filesystem::path& path, Parts&... parts) {
  detail::snapshot::on_file(path, [&] {
    std::ifstream file(path, std::ios::binary);
    if (file) file.peek();  // A folder opens, and fails only when it is read.
    if (!file) detail::snapshot::refuse_file("the snapshot could not be read");
    const auto check_rest = [&] {
      if (file.peek() != std::ifstream::traits_type::eof()) detail::refuse_damaged("other data follows its end");
    };
    detail::snapshot::input_archive archive(file);
    detail::snapshot::load_parts(archive, check_rest, parts...);
  });
}

}  // namespace seriate
