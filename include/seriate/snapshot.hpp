// Saves and loads buffers, wheels, watermarks and the caller's own state as one unit. See docs/reference/saving.md.
//
// A part is one of the library's, or any value that Boost.Serialization can write. Link to seriate::snapshot.
#pragma once

#include <filesystem>
#include <fstream>
#include <istream>
#include <ostream>

#include <seriate/detail/snapshot/containers.hpp>
#include <seriate/detail/snapshot/files.hpp>
#include <seriate/detail/snapshot/frames.hpp>
#include <seriate/detail/snapshot/keys.hpp>
#include <seriate/detail/snapshot/parts.hpp>
#include <seriate/detail/snapshot/sequence_buffer.hpp>
#include <seriate/detail/snapshot/time.hpp>
#include <seriate/snapshot/error.hpp>

namespace seriate {

/// Writes the parts to a binary stream, and flushes it. It takes O(state) time and O(1) memory, and never seeks.
/// Throws `snapshot_error` if the stream fails; `load` refuses what was written until then.
template <class... Parts>
void save(std::ostream& stream, const Parts&... parts) {
  detail::snapshot::frame_writer frames(stream);
  detail::snapshot::output_archive archive(frames);
  detail::snapshot::save_parts(archive, parts...);
  frames.finish();
}

/// Replaces the state of the parts, which keep their settings, with that of the next snapshot in a binary stream.
/// Throws `snapshot_error` with the cause. If anything throws, the parts are as they were.
template <class... Parts>
void load(std::istream& stream, Parts&... parts) {
  detail::snapshot::frame_reader frames(stream);
  detail::snapshot::input_archive archive(frames);
  detail::snapshot::load_parts(archive, frames, parts...);
}

/// `save`, to a file that is replaced in one step and is on the disk when this returns.
template <class... Parts>
void save_file(const std::filesystem::path& path, const Parts&... parts) try {
  detail::snapshot::replacement_file file(path);
  try {
    seriate::save(file.stream, parts...);
  } catch (const snapshot_error& error) {
    if (file.stream) throw;
    detail::snapshot::refuse_io(error.what());
  }
  file.commit();
} catch (...) {
  detail::snapshot::rethrow_with_path(path);
}

/// `load`, from a file that holds one snapshot and nothing else.
template <class... Parts>
void load_file(const std::filesystem::path& path, Parts&... parts) try {
  std::ifstream file(path, std::ios::binary);
  if (file) file.peek();  // A folder opens, and fails only when it is read.
  if (!file) detail::snapshot::refuse_io("the snapshot could not be read");
  detail::snapshot::frame_reader frames(file, /*is_alone=*/true);
  detail::snapshot::input_archive archive(frames);
  detail::snapshot::load_parts(archive, frames, parts...);
} catch (...) {
  detail::snapshot::rethrow_with_path(path);
}

}  // namespace seriate
