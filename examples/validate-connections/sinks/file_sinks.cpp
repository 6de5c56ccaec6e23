#include <fstream>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <utility>

#include <fmt/format.h>

#include "program/file_handle.hpp"
#include "program/log.hpp"
#include "program/relay.hpp"
#include "sinks/sink.hpp"

namespace validator {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// Takes any number of whole lines.
using line_writer = std::function<void(std::string_view)>;
/// Turns an outbox into lines, the same each time.
using line_format = std::function<void(const outbox&, const line_writer&)>;

/// While one chunk of lines is written, a second thread spells out the next.
void write_in_chunks(std::size_t count, const auto& append_line, const line_writer& write) {
  constexpr std::size_t chunk_size = std::size_t{128} << 10;
  std::size_t index = 0;
  const auto fill = [&](std::string& chunk) {
    for (chunk.clear(); index < count && chunk.size() < chunk_size; chunk += '\n') append_line(chunk, index++);
    return index < count;
  };
  for (relay<std::string> chunks(fill, true); const std::string* chunk = chunks.next();) write(*chunk);
}

class reject_log : public sink {
 public:
  [[nodiscard]] std::string name() const override { return "standard error"; }

  void publish(const outbox& box, std::uint64_t /*position*/) override {
    constexpr std::size_t messages_a_minute = 1000;
    if (clock::now() >= minute_ends_) std::tie(minute_ends_, this_minute_) = std::pair(clock::now() + 1min, 0);
    for (const rejected_line& line : box.rejects()) {
      if (++this_minute_ <= messages_a_minute) {
        write_to_log(fmt::format("{}: {}\n", line.place, line.cause));
      } else if (this_minute_ == messages_a_minute + 1) {
        log("further rejected lines in this minute are counted without a message; --rejects FILE keeps them all");
      }
    }
  }

 private:
  clock::time_point minute_ends_{};
  std::size_t this_minute_ = 0;
};

/// It can't take anything back, so after a crash it may repeat the lines of one outbox.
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
  file_sink(const fs::path& path, line_format format, const settings& options)
      : path_(fs::absolute(path).lexically_normal()),
        format_(std::move(format)),
        durable_(options.checkpoint_dir.has_value()) {
    open();
  }

  [[nodiscard]] std::string name() const override { return path_.string(); }

 protected:
  /// Opens the file that has the name now, which after a rotation is another. True if it had to.
  bool open() {
    if (file_ && file_->is_at(path_)) return false;
    file_.emplace(file_handle::for_appending(path_));
    if (durable_) sync_folder(path_.parent_path());
    return true;
  }

  [[nodiscard]] std::uint64_t whole_lines_in(std::uint64_t size) const {
    std::ifstream text(path_, std::ios::binary);
    while (size != 0 && text.seekg(static_cast<std::streamoff>(size - 1)) && text.get() != '\n') --size;
    return size;
  }

  fs::path path_;
  std::optional<file_handle> file_;
  line_format format_;
  bool durable_;  // The next checkpoint will say that an outbox is out, so it must be on the disk before that is.
};

/// One partition writes it. A repeat is absorbed by cutting the file back.
class exclusive_file_sink : public file_sink {
 public:
  /// A follower appends, since the lines that earlier verdicts came from may be gone.
  exclusive_file_sink(const fs::path& path, line_format format, const settings& options)
      : file_sink(path, std::move(format), options), appends_(options.follow) {}

  /// A run that resumes publishes first, so a run that asks this first is a new one.
  [[nodiscard]] std::uint64_t position() override {
    if (open() || !started_) lock();
    if (std::exchange(started_, true)) return file_->size();
    if (!appends_) file_->cut_to(0);
    if (whole_lines_in(file_->size()) != file_->size()) file_->write("\n");
    return file_->size();
  }

  void publish(const outbox& box, std::uint64_t position) override {
    if (!std::exchange(started_, true)) take_back(box, position);
    format_(box, [&](std::string_view lines) { file_->write(lines); });
    if (durable_ && !box.empty()) file_->sync();
  }

 private:
  void lock() {
    if (!file_->try_lock()) throw std::runtime_error(fmt::format("another process is writing {}", name()));
  }

  /// Cuts off what an earlier run wrote of this outbox, and nothing else. A power cut may have left zeros in its place.
  void take_back(const outbox& box, std::uint64_t position) {
    lock();
    const std::uint64_t found = file_->size();
    std::uint64_t known = position;
    std::ifstream text(path_, std::ios::binary);
    text.seekg(static_cast<std::streamoff>(position));
    format_(box, [&](std::string_view lines) {
      for (char c = 0; const char wanted : lines) known += text.get(c) && (c == wanted || c == 0) ? 1U : 0U;
    });
    if (found != known) {
      const char* what = found < position ? "has lost lines" : "has lines that this run did not write";
      throw std::runtime_error(fmt::format("{} {}; restore it, or start over without the checkpoints", name(), what));
    }
    if (found > position) file_->cut_to(position);
  }

  bool appends_;
  bool started_ = false;
};

/// Any partition of any process appends to it, and leaves out the lines that are there.
///
/// Each outbox is appended in one call, which the system never interleaves with another or stops halfway, unless the
/// writer is killed. The lock only keeps others from appending to the half line that this leaves.
class shared_file_sink : public file_sink {
 public:
  using file_sink::file_sink;

  /// Just past the last whole line: all that the outbox adds will come after it.
  [[nodiscard]] std::uint64_t position() override { return open(), whole_lines_in(file_->size()); }

  void publish(const outbox& box, std::uint64_t position) override {
    std::string lines;
    format_(box, [&](std::string_view more) { lines += more; });
    if (lines.empty()) return;
    // Whoever keeps the lock for a second is frozen, and is not waited for again.
    std::unique_lock lock(*file_, std::try_to_lock);
    for (const auto until = clock::now() + 1s; !lock && !passed_lock_ && clock::now() < until; (void)lock.try_lock()) {
      std::this_thread::sleep_for(1ms);
    }
    passed_lock_ = !lock;
    for (std::uint64_t size = 0; (size = file_->size()) != position;) {
      const std::uint64_t whole = whole_lines_in(size);
      leave_out_written(lines, std::exchange(position, whole), whole);
      if (whole == size) continue;
      // A writer that is still at it will soon have finished. One that was killed has its outbox saved.
      std::this_thread::sleep_for(200ms);
      if (file_->size() != size) continue;
      if (!lock) throw sink_unavailable("it ends in half a line, and another process keeps it locked");
      file_->cut_to(whole);
    }
    file_->write(lines);
    lock = {};
    if (durable_) file_->sync();
  }

 private:
  void leave_out_written(std::string& lines, std::uint64_t from, std::uint64_t to) const {
    std::vector<std::string_view> wanted;
    for (std::string_view rest = lines; !rest.empty(); rest.remove_prefix(wanted.back().size() + 1)) {
      wanted.push_back(rest.substr(0, rest.find('\n')));
    }
    std::unordered_multiset<std::string_view> missing(wanted.begin(), wanted.end());
    std::ifstream text(path_, std::ios::binary);
    text.seekg(static_cast<std::streamoff>(from));
    for (std::string line; from < to && std::getline(text, line); from += line.size() + 1) missing.extract(line);
    std::string rest;
    for (const std::string_view line : wanted) {
      if (missing.extract(line)) rest.append(line) += '\n';
    }
    lines = std::move(rest);
  }

  bool passed_lock_ = false;
};

std::unique_ptr<sink> make_sink(const fs::path& path, line_format format, const settings& options) {
  // /dev/stdout may lead to a regular file, which is not ours to cut.
  if (fs::is_other(path) || path.parent_path() == "/dev" || path.parent_path() == "/dev/fd") {
    return std::make_unique<stream_sink>(file_handle::for_appending(path), std::move(format));
  }
  if (options.kafka.topic.empty()) return std::make_unique<exclusive_file_sink>(path, std::move(format), options);
  return std::make_unique<shared_file_sink>(path, std::move(format), options);
}

}  // namespace

void add_file_sinks(const settings& options, sink_list& sinks) {
  const line_format verdicts = [&steps = options.rules.steps](const outbox& box, const line_writer& write) {
    const auto append = [&](std::string& out, std::size_t i) { append_json(out, box.verdict_at(i), steps); };
    write_in_chunks(box.verdict_count(), append, write);
  };
  const line_format rejects = [](const outbox& box, const line_writer& write) {
    const auto append = [&](std::string& out, std::size_t i) { out += box.rejects()[i].text; };
    write_in_chunks(box.rejects().size(), append, write);
  };
  if (options.output) sinks.push_back(make_sink(*options.output, verdicts, options));
  if (sinks.empty()) sinks.push_back(std::make_unique<stream_sink>(file_handle::standard_output(), verdicts));
  if (options.rejects) sinks.insert(sinks.begin(), make_sink(*options.rejects, rejects, options));
  sinks.insert(sinks.begin(), std::make_unique<reject_log>());
}

}  // namespace validator
