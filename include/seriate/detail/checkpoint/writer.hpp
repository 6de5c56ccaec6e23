// The queue of what is to be written, and the work of writing it. It knows nothing of the parts, so it can run on
// another thread than the one that changes them.
//
// A job stays in the queue until it is durable. So after any failure, even of a flush, the work can be done again.
//
// No lock guards the folder, since a frozen process would hold it for ever. A head's number does: of two owners that
// have loaded head n, only one can create head n + 1, and only after that does it remove anything.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <seriate/detail/checkpoint/bytes.hpp>
#include <seriate/detail/checkpoint/folder.hpp>
#include <seriate/detail/checkpoint/format.hpp>
#include <seriate/detail/checkpoint/reader.hpp>

namespace seriate::detail::checkpoint {

struct job {
  enum class kind {
    chunk,
    head,
    claim  ///< The last head again under the next number, which makes it safe to remove what a crash left behind.
  };

  kind what = kind::chunk;
  byte_buffer bytes{};
  std::vector<data_file> files{};  ///< A chunk's own, with the chunk's offset as its size; or those that a head lists.
  std::vector<block> blocks{};     ///< Of a chunk that does not end in their list yet.
  std::size_t weight = 0;          ///< What it adds to the backlog.
};

class writer : pinned {
 public:
  /// `number` is that of the head which was loaded, and its first work is to remove the `useless` files. Up to
  /// `sync_bytes` are written between two flushes.
  writer(std::shared_ptr<folder> place, std::uint64_t number, std::vector<std::string> useless, std::uint64_t id,
         std::size_t sync_bytes)
      : needs_attention_(!useless.empty()),
        folder_(std::move(place)),
        number_(number),
        id_(id),
        sync_bytes_(sync_bytes),
        useless_(std::move(useless)) {}

  [[nodiscard]] std::uint64_t finished() const noexcept { return finished_; }
  [[nodiscard]] std::uint64_t bytes_written() const noexcept { return bytes_written_; }
  /// The bytes that wait in memory.
  [[nodiscard]] std::size_t backlog() const noexcept { return backlog_; }
  /// Whether there is something to write or remove, or a failure to report.
  [[nodiscard]] bool needs_attention() const noexcept { return needs_attention_; }

  /// If this throws, `next` is as it was.
  void submit(job& next) {
    const std::scoped_lock lock(queue_mutex_);
    next.weight = next.bytes.size();
    backlog_ += queue_.emplace_back(std::move(next)).weight;
    needs_attention_ = true;
  }

  /// A buffer that has been used before, if there is one: fresh memory costs a page fault for each page.
  byte_buffer spare_buffer() {
    const std::scoped_lock lock(queue_mutex_);
    if (spares_.empty()) return {};
    byte_buffer bytes = std::move(spares_.back());
    spares_.pop_back();
    return bytes;
  }

  /// The failure that has stopped the work. Once it has been taken the work can go on.
  std::exception_ptr take_failure() {
    const std::scoped_lock lock(queue_mutex_);
    return std::exchange(failure_, nullptr);
  }

  void fail(std::exception_ptr failure) noexcept {
    const std::scoped_lock lock(queue_mutex_);
    failure_ = std::move(failure);
    needs_attention_ = true;
  }

  /// Works until nothing is left or something fails. With `until_flush` it also stops once it has waited for the disk.
  void work(bool until_flush = false) noexcept {
    const std::scoped_lock lock(work_mutex_);
    try {
      for (has_waited_ = false; !(until_flush && has_waited_) && !stopped_ && advance();) {
      }
    } catch (...) {
      open_.reset();
      written_ = unsynced_bytes_ = 0;
      fail(explain(std::current_exception()));
    }
  }

  /// Returns once no thread is at work, and none will be.
  void stop() noexcept {
    stopped_ = true;
    const std::scoped_lock lock(work_mutex_);
    open_.reset();
  }

 private:
  enum class stage { draft, publish, confirm };

  /// Does one piece of the work. Returns false if there is none.
  bool advance() {
    job* next = nullptr;
    {
      const std::scoped_lock lock(queue_mutex_);
      if (failure_) return false;
      if (written_ < queue_.size()) next = &queue_[written_];
      if (next == nullptr && useless_.empty() && unsynced_bytes_ < sync_bytes_) return needs_attention_ = false;
    }
    if (superseded_) refuse_superseded();
    if (!useless_.empty()) {
      const std::string name = std::move(useless_.back());  // If this fails, the next head finds the file again.
      useless_.pop_back();
      folder_->remove(name);
      has_waited_ = true;
      return true;
    }
    const bool same_file = next != nullptr && next->what == job::kind::chunk && next->files[0].id == open_id_;
    if (written_ != 0 && (!same_file || unsynced_bytes_ >= sync_bytes_)) {
      open_->sync();
      has_waited_ = true;
      retire(std::exchange(written_, 0));
      unsynced_bytes_ = 0;
    } else if (next->what == job::kind::chunk) {
      write_chunk(*next);
    } else {
      advance_head(*next);
    }
    return true;
  }

  void write_chunk(job& chunk) {
    const data_file& where = chunk.files[0];
    if (!chunk.blocks.empty()) finish_chunk(chunk.bytes, chunk.blocks, where, where.size);
    chunk.blocks.clear();
    if (!open_ || open_id_ != where.id) {
      open_ = folder_->open(name_of(where), access::write, in_pages::yes);
      open_id_ = where.id;
      has_new_names_ = true;
    }
    open_->write(where.size, chunk.bytes.bytes());
    bytes_written_ += chunk.bytes.size();
    unsynced_bytes_ += chunk.bytes.size();
    ++written_;
  }

  void advance_head(job& head) {
    const std::string draft = draft_name(number_ + 1, id_);
    has_waited_ = true;
    if (stage_ == stage::draft) {
      write_draft(head, draft);
      stage_ = stage::publish;
      return;
    }
    if (stage_ == stage::publish) {
      if (has_new_names_) folder_->sync();  // The names of the data files must not be lost if the head's is kept.
      has_new_names_ = false;
      if (!folder_->publish(draft, head_name(number_ + 1))) refuse_superseded();
      stage_ = stage::confirm;
    }
    folder_->sync();
    // The number was also free if a new owner is so far ahead that it has removed its own head of that name.
    std::vector<std::string> names = folder_->list();
    if (newest_head(names) > number_ + 1) refuse_superseded();
    useless_ = useless_files(std::move(names), number_ + 1, head.files);
    ++number_;
    stage_ = stage::draft;
    const bool is_checkpoint = head.what == job::kind::head;
    retire(1);
    if (is_checkpoint) ++finished_;
  }

  void write_draft(job& head, const std::string& name) {
    if (head.what == job::kind::claim && number_ != 0) {
      head.bytes = read_whole(*folder_->open(head_name(number_), access::read, in_pages::no));
    } else {
      const std::uint64_t sum = checksum_of_head(head.bytes.bytes());
      std::memcpy(head.bytes.bytes().last(sizeof sum).data(), &sum, sizeof sum);
    }
    const auto draft = folder_->open(name, access::write, in_pages::no);
    draft->write(0, head.bytes.bytes());
    bytes_written_ += head.bytes.size();
    draft->sync();
  }

  /// Takes the first jobs, which are durable, from the queue.
  void retire(std::size_t count) {
    for (; count > 0; --count) {
      byte_buffer bytes;  // If it is freed, that happens outside the lock.
      const std::scoped_lock lock(queue_mutex_);
      backlog_ -= queue_.front().weight;
      bytes = std::move(queue_.front().bytes);
      const bool is_usual = queue_.front().what == job::kind::chunk && bytes.capacity() <= huge_page;
      queue_.pop_front();
      bytes.cut_to(0);
      if (is_usual && spares_.size() < most_spares) spares_.push_back(std::move(bytes));
    }
  }

  [[noreturn]] void refuse_superseded() {
    superseded_ = true;
    throw snapshot_error(snapshot_fault::superseded, "another owner has finished a checkpoint in this folder");
  }

  /// A new owner removes this one's files, which makes the work fail in other ways too.
  std::exception_ptr explain(std::exception_ptr failure) noexcept {
    try {
      if (!superseded_ && newest_head(folder_->list()) > number_ + (stage_ == stage::confirm ? 1 : 0)) {
        refuse_superseded();
      }
    } catch (...) {
      if (superseded_) return std::current_exception();
    }
    return failure;
  }

  static constexpr std::size_t most_spares = 32;

  std::mutex queue_mutex_;  // Never held during a call to the system.
  std::deque<job> queue_;
  std::vector<byte_buffer> spares_;
  std::exception_ptr failure_;

  std::atomic<std::uint64_t> finished_ = 0;
  std::atomic<std::uint64_t> bytes_written_ = 0;
  std::atomic<std::size_t> backlog_ = 0;
  std::atomic<bool> needs_attention_ = false;
  std::atomic<bool> stopped_ = false;

  std::mutex work_mutex_;  // Guards the rest.
  std::shared_ptr<folder> folder_;
  std::uint64_t number_;  // Of the newest head.
  std::uint64_t id_;
  std::size_t sync_bytes_;
  std::unique_ptr<file> open_;
  std::uint64_t open_id_ = 0;
  std::size_t written_ = 0;  // So many of the first jobs are chunks that have been written and not flushed.
  std::size_t unsynced_bytes_ = 0;
  stage stage_ = stage::draft;
  std::vector<std::string> useless_;
  bool has_new_names_ = false;
  bool has_waited_ = false;
  bool superseded_ = false;
};

}  // namespace seriate::detail::checkpoint
