#include "sinks/file_sinks.hpp"

#include <fstream>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "judging/verdict_json.hpp"
#include "program/conveyor.hpp"
#include "program/file_handle.hpp"

namespace validator {
namespace {

namespace fs = std::filesystem;

/// Few system calls, and still within the processor's cache.
constexpr std::size_t chunk_size = std::size_t{256} << 10;

/// While one chunk of very many lines is written, a second thread spells out the next.
void write_in_chunks(std::size_t count, const auto& append_line, const line_writer& write) {
  constexpr std::size_t very_many = 16'384;
  auto fill = [count, &append_line, index = std::size_t{0}](std::string& chunk) mutable {
    for (chunk.clear(); index < count && chunk.size() < chunk_size; ++index) {
      append_line(chunk, index);
      chunk += '\n';
    }
    return index < count;
  };
  if (count >= very_many) {
    for (conveyor<std::string> chunks(fill); const std::string* chunk = chunks.next();) write(*chunk);
    return;
  }
  std::string chunk;
  for (bool more = count != 0; more; write(chunk)) more = fill(chunk);
}

class stream_sink : public sink {
 public:
  stream_sink(file_handle file, line_format format) : file_(std::move(file)), format_(std::move(format)) {}

  [[nodiscard]] std::string name() const override { return file_.name(); }

  void publish(const outbox& box, std::uint64_t /*position*/) override {
    // A run with nothing to say must still notice that nobody is listening.
    if (box.empty()) file_.check_for_reader();
    format_(box, [&](std::string_view lines) { file_.write(lines); });
  }

 private:
  file_handle file_;
  line_format format_;
};

/// What the two kinds of regular file have in common.
class file_sink : public sink {
 public:
  file_sink(const fs::path& path, line_format format, bool durable)
      : path_(fs::absolute(path).lexically_normal()),
        file_(file_handle::for_appending(path)),
        format_(std::move(format)),
        durable_(durable) {
    if (durable_) sync_folder(path_.parent_path());
  }

  [[nodiscard]] std::string name() const override { return path_.string(); }

 protected:
  void append(const outbox& box) {
    format_(box, [&](std::string_view lines) { file_.write(lines); });
  }

  /// The next checkpoint will say that the outbox is out, so it must be on the disk before that is.
  void make_durable() {
    if (durable_) file_.sync();
  }

  fs::path path_;
  file_handle file_;
  line_format format_;

 private:
  bool durable_;
};

class exclusive_file_sink : public file_sink {
 public:
  using file_sink::file_sink;

  [[nodiscard]] std::uint64_t position() override { return length_; }

  void publish(const outbox& box, std::uint64_t position) override {
    if (!file_.try_lock()) throw std::runtime_error(fmt::format("another process is writing {}", file_.name()));
    const std::uint64_t found = file_.size();
    if (found < position) {
      throw std::runtime_error(fmt::format(
          "{} has {} bytes, but {} were written to it, so lines have been lost; restore it, or start over without the "
          "checkpoints",
          file_.name(), found, position));
    }
    if (found > position) file_.cut_to(position);
    append(box);
    length_ = file_.size();
    if (length_ != position) make_durable();
  }

 private:
  std::uint64_t length_ = 0;
};

class shared_file_sink : public file_sink {
 public:
  using file_sink::file_sink;

  /// Just past the last whole line: all that the outbox adds will come after it.
  [[nodiscard]] std::uint64_t position() override {
    const std::scoped_lock lock(file_);
    drop_torn_line();
    return file_.size();
  }

  void publish(const outbox& box, std::uint64_t position) override {
    if (box.empty()) return;
    const std::scoped_lock lock(file_);
    drop_torn_line();
    if (file_.size() == position) {
      append(box);
    } else {
      append_missing(box, position);
    }
    make_durable();
  }

 private:
  /// A writer that was killed may have left half a line. Its outbox is saved, and will come again.
  void drop_torn_line() {
    std::ifstream text(path_, std::ios::binary);
    const std::uint64_t size = file_.size();
    std::uint64_t length = size;
    for (char last = 0; length != 0 && text.seekg(static_cast<std::streamoff>(length - 1)).get(last) && last != '\n';) {
      --length;
    }
    if (length != size) file_.cut_to(length);
  }

  void append_missing(const outbox& box, std::uint64_t position) {
    std::string wanted;
    format_(box, [&](std::string_view lines) { wanted += lines; });
    std::unordered_multiset<std::string_view> missing;
    for_each_line(wanted, [&](std::string_view line) { missing.insert(line); });

    std::ifstream text(path_, std::ios::binary);
    text.seekg(static_cast<std::streamoff>(position));
    for (std::string line; !missing.empty() && std::getline(text, line);) missing.extract(line);

    std::string rest;
    for_each_line(wanted, [&](std::string_view line) {
      if (missing.extract(line)) rest.append(line) += '\n';
    });
    file_.write(rest);
  }

  static void for_each_line(std::string_view lines, const auto& visit) {
    while (!lines.empty()) {
      const std::size_t length = lines.find('\n');
      visit(lines.substr(0, length));
      lines.remove_prefix(length + 1);
    }
  }
};

}  // namespace

line_format verdict_lines(const step_plan& steps) {
  return [&steps](const outbox& box, const line_writer& write) {
    const auto append_line = [&](std::string& out, std::size_t i) { append_json(out, box.verdict_at(i), steps); };
    write_in_chunks(box.verdict_count(), append_line, write);
  };
}

line_format rejected_lines() {
  return [](const outbox& box, const line_writer& write) {
    write_in_chunks(
        box.rejects().size(), [&](std::string& out, std::size_t i) { out += box.rejects()[i].text; }, write);
  };
}

std::unique_ptr<sink> make_file_sink(const fs::path& path, line_format format, file_use use, const settings& options) {
  // /dev/stdout may lead to a regular file, which is not ours to cut.
  if (fs::is_other(path) || path.parent_path() == "/dev" || path.parent_path() == "/dev/fd") {
    return std::make_unique<stream_sink>(file_handle::for_appending(path), std::move(format));
  }
  const bool durable = options.checkpoint_dir.has_value();
  if (use == file_use::shared) return std::make_unique<shared_file_sink>(path, std::move(format), durable);
  return std::make_unique<exclusive_file_sink>(path, std::move(format), durable);
}

std::unique_ptr<sink> make_standard_output_sink(line_format format) {
  return std::make_unique<stream_sink>(file_handle::standard_output(), std::move(format));
}

}  // namespace validator
