// The queue of what is to be written, and the work of writing it. It knows nothing of the parts, so it can run on
// another thread than the one that changes them.
//
// A job stays in the queue until it is durable. So after any failure, even of a flush, the work can be done again.
//
// No lock guards the folder, since a frozen process would hold it for ever. A head's number does: of two owners that
// have loaded head n, only one can create head n + 1, and only after that does it remove anything.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <random>

#include <seriate/detail/checkpoint/reader.hpp>

namespace seriate::detail::checkpoint {

inline std::uint64_t random_id() {
  std::random_device random;
  return std::uint64_t{random()} << 32 | random();
}

struct job {
  enum class kind {
    chunk,
    head,
    claim  ///< The last head again under the next number, which makes it safe to remove what a crash left behind.
  };

  kind what = kind::chunk;
  byte_buffer bytes{};
  std::vector<data_file> files{};  ///< A chunk's own, with the chunk's offset as its size; or those that a head lists.
};

class writer : pinned {
 public:
  /// Its first work is what the last owner would have done next: to write the receipt of `found`, and remove the files
  /// that it has replaced. Up to `sync_bytes` are written between two flushes.
  writer(std::shared_ptr<folder> place, const reader& found, std::size_t sync_bytes)
      : folder_(std::move(place)),
        number_(found.number),
        sync_bytes_(sync_bytes),
        useless_(useless_files(found.names, found.number, found.files)),
        lacks_receipt_(number_ != 0 && std::ranges::count(found.names, receipt_name(number_)) == 0) {
    needs_attention = has_chores();
  }

  // Any thread may read these, and only the writer changes them.
  std::atomic<std::uint64_t> finished = 0;
  std::atomic<std::uint64_t> bytes_written = 0;
  std::atomic<std::size_t> backlog = 0;       ///< The bytes that wait in memory.
  std::atomic<bool> needs_attention = false;  ///< There is something to write or remove, or a failure to report.

  /// If this throws, `next` is as it was.
  void submit(job& next) {
    const std::scoped_lock lock(queue_mutex_);
    backlog += queue_.emplace_back(std::move(next)).bytes.size();
    needs_attention = true;
  }

  /// The failure that has stopped the work. Once it has been taken the work can go on.
  std::exception_ptr take_failure() {
    const std::scoped_lock lock(queue_mutex_);
    return std::exchange(failure_, nullptr);
  }

  void fail(std::exception_ptr failure) noexcept {
    const std::scoped_lock lock(queue_mutex_);
    failure_ = std::move(failure);
    needs_attention = true;
  }

  /// Works until nothing is left or something fails. With `until_flush` it also stops once it has waited for the disk.
  void work(bool until_flush = false) noexcept {
    const std::scoped_lock lock(work_mutex_);
    try {
      for (outcome last = outcome::wrote; last != outcome::idle && !stopped_;) {
        if (last = advance(); until_flush && last == outcome::waited) return;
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
  enum class outcome { idle, wrote, waited };
  enum class stage { draft, publish, confirm, receipt };

  /// Whether there is work even if no job waits.
  [[nodiscard]] bool has_chores() const noexcept {
    return lacks_receipt_ || !useless_.empty() || unsynced_bytes_ >= sync_bytes_;
  }

  /// Does one piece of the work.
  outcome advance() {
    const job* next = nullptr;
    {
      const std::scoped_lock lock(queue_mutex_);
      if (written_ < queue_.size()) next = &queue_[written_];
      needs_attention = failure_ || next != nullptr || has_chores();
      if (failure_ || !needs_attention) return outcome::idle;
    }
    if (superseded_) refuse_superseded();
    const bool is_chunk = next != nullptr && next->what == job::kind::chunk;
    if (lacks_receipt_) {
      write_receipt(number_);
    } else if (!useless_.empty()) {
      const std::string name = std::move(useless_.back());  // If this fails, the next head finds the file again.
      useless_.pop_back();
      folder_->remove(name);
    } else if (written_ != 0 && (!is_chunk || next->files[0].id != open_id_ || unsynced_bytes_ >= sync_bytes_)) {
      open_->sync();
      for (unsynced_bytes_ = 0; written_ != 0; --written_) retire_first();
    } else if (is_chunk) {
      write_chunk(next->files[0], next->bytes);
      return outcome::wrote;
    } else {
      advance_head(*next);
    }
    return outcome::waited;
  }

  void write(file& destination, std::uint64_t offset, const byte_buffer& bytes) {
    destination.write(offset, {bytes.data(), bytes.size()});
    bytes_written += bytes.size();
  }

  void write_chunk(const data_file& where, const byte_buffer& bytes) {
    if (!open_ || open_id_ != where.id) {
      open_ = folder_->open(name_of(where), access::write);
      open_id_ = where.id;
      has_new_names_ = true;
    }
    write(*open_, where.size, bytes);
    unsynced_bytes_ += bytes.size();
    ++written_;
  }

  void write_receipt(std::uint64_t number) {
    folder_->open(receipt_name(number), access::write);
    folder_->sync();
    lacks_receipt_ = false;
  }

  /// Each stage waits for the disk at most once, and can be done again if it fails.
  void advance_head(const job& head) {
    const std::uint64_t number = number_ + 1;
    const std::string draft = head_name(number) + ".draft-" + padded(id_, 16, 16);
    if (stage_ == stage::draft) {
      const bool is_copy = head.what == job::kind::claim && number_ != 0;
      const byte_buffer copy = is_copy ? read_whole(*folder_->open(head_name(number_), access::read)) : byte_buffer();
      const auto destination = folder_->open(draft, access::write);
      write(*destination, 0, is_copy ? copy : head.bytes);
      destination->sync();
      stage_ = stage::publish;
    } else if (stage_ == stage::publish) {
      if (has_new_names_) folder_->sync();  // The names of the data files must not be lost if the head's is kept.
      has_new_names_ = false;
      if (!folder_->publish(draft, head_name(number))) refuse_superseded();
      stage_ = stage::confirm;
    } else if (stage_ == stage::confirm) {
      folder_->sync();
      // The number was also free if a new owner is so far ahead that it has removed its own head of that name.
      if (newest_head(folder_->list()) > number) refuse_superseded();
      stage_ = stage::receipt;
    } else {
      write_receipt(number);
      useless_ = useless_files(folder_->list(), number, head.files);
      number_ = number;
      stage_ = stage::draft;
      const bool is_checkpoint = head.what == job::kind::head;
      retire_first();
      if (is_checkpoint) ++finished;
    }
  }

  /// Takes the first job, which is durable, from the queue.
  void retire_first() noexcept {
    job done;  // Its memory is freed outside the lock.
    const std::scoped_lock lock(queue_mutex_);
    done = std::move(queue_.front());
    queue_.pop_front();
    backlog -= done.bytes.size();
  }

  [[noreturn]] void refuse_superseded() {
    superseded_ = true;
    refuse(snapshot_fault::superseded, {"another owner has finished a checkpoint in this folder"});
  }

  /// A new owner removes this one's files, which makes the work fail in other ways too. Once the draft is written, the
  /// next head may be this owner's.
  std::exception_ptr explain(std::exception_ptr failure) noexcept {
    try {
      if (superseded_ || newest_head(folder_->list()) > number_ + (stage_ == stage::draft ? 0 : 1)) refuse_superseded();
    } catch (...) {
      if (superseded_) return std::current_exception();
    }
    return failure;
  }

  std::mutex queue_mutex_;  // Guards the next two. Never held during a call to the system.
  std::deque<job> queue_;
  std::exception_ptr failure_;

  std::atomic<bool> stopped_ = false;

  std::mutex work_mutex_;  // Guards the rest.
  std::shared_ptr<folder> folder_;
  std::uint64_t number_;  // Of the newest head.
  std::uint64_t id_ = random_id();
  std::size_t sync_bytes_;
  std::unique_ptr<file> open_;
  std::uint64_t open_id_ = 0;
  std::size_t written_ = 0;  // So many of the first jobs are chunks that have been written and not flushed.
  std::size_t unsynced_bytes_ = 0;
  stage stage_ = stage::draft;
  std::vector<std::string> useless_;
  bool lacks_receipt_;
  bool has_new_names_ = false;
  bool superseded_ = false;
};

}  // namespace seriate::detail::checkpoint
