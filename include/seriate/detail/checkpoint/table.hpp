// A table is what a checkpoint stores of one container, together with the notes of what has changed in it since.
//
// Each kind of table has two layers. The lower keeps the books and knows none of the user's types, so it is compiled
// once. The upper is a template that reads and writes the items.
#pragma once

#include <seriate/detail/checkpoint/store.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/detail/support/core_access.hpp>
#include <seriate/detail/support/hints.hpp>
#include <seriate/detail/support/observer.hpp>

namespace seriate::detail::checkpoint {

using input_archive = snapshot::checkpoint_input_archive;
using output_archive = snapshot::checkpoint_output_archive;

inline void refuse_callback(bool in_callback) {
  if (in_callback) fail<std::logic_error>("seriate: a callback called a checkpointer");
}

/// How much a step may still write. Every table may write what it is *owed*, and they share a base beyond that.
struct allowance {
  std::uint64_t items;
  std::uint64_t bytes;
  std::uint64_t owed = 0;  ///< In items.

  [[nodiscard]] bool is_spent() const noexcept { return owed == 0 && (items == 0 || bytes == 0); }

  void spend(std::uint64_t item_count, std::uint64_t byte_count) noexcept {
    if (owed != 0) {
      owed -= lesser(owed, item_count);
    } else {
      items -= lesser(items, item_count);
      bytes -= lesser(bytes, byte_count);
    }
  }
};

class table : pinned {
 public:
  table(store& files, std::uint64_t its_number) noexcept : number(its_number), store_(files) {}
  virtual ~table() = default;

  [[nodiscard]] bool belongs_to(const store& files) const noexcept { return &store_ == &files; }

  /// Refuses a call from a callback of the container, which is then between two states.
  virtual void check_at_rest() const = 0;
  /// Writes what has changed, or what is in files that are to go. Returns whether nothing is left.
  virtual bool write_changes(allowance& left) = 0;
  /// Writes what it has kept back in the hope of a larger block. No change may be left.
  virtual void write_notes() = 0;

  /// About how many of the stored bytes are still needed: in all, and in one file. Zero means that none are.
  [[nodiscard]] virtual std::uint64_t live_bytes() const noexcept = 0;
  [[nodiscard]] virtual std::uint64_t live_bytes_in(std::uint64_t file) const noexcept = 0;
  /// Has `write_changes` write again all that is live in the files before `end`.
  virtual void vacate(std::uint64_t end) = 0;

  const std::uint64_t number;
  /// How many changes it has heard of since the last step.
  std::uint64_t changes = 0;
  /// How often it has been through all its changes without catching up, during this checkpoint.
  unsigned laps = 0;
  /// Its container is gone, or its notes are incomplete. The container then gets a new table.
  bool is_lost = false;
  /// Whether the last pass over the parts has met its container.
  bool is_met = false;

 protected:
  /// An observer must not throw into the container.
  void or_lose(auto note) noexcept {
    try {
      note();
    } catch (...) {
      is_lost = true;
    }
  }

  store& store_;
};

/// Specialised for each container that has a table, as `type`. That is a `table` and an observer, with these too:
///
///     core_                                       A pointer to the container's core.
///     static items_in(part)
///     start()                                     Counts all that the container holds as changed.
///     write_summary(archive, part)                The container's state beside its items.
///     load(archive, reader, part)                 Reads that and the blocks into an empty part.
template <class Part>
struct table_for;

template <class Part>
using core_in = typename std::remove_reference_t<decltype(core_access::of(std::declval<Part&>()))>::core_type;

/// The table of a container, which stays tied to its core for as long as both exist.
template <class Part>
class table_of final : public table_for<Part>::type {
 public:
  table_of(store& files, std::uint64_t its_number, Part& part) : table_for<Part>::type(files, its_number) {
    this->core_ = &core_access::of(part).get();
  }

  ~table_of() override {
    if (this->core_ != nullptr) this->core_->observer().set(nullptr);
  }

  void observe() noexcept { this->core_->observer().set(this); }

  void check_at_rest() const override {
    if (this->core_ != nullptr) refuse_callback(this->core_->in_callback());
  }

  void abandoned() noexcept override {
    this->core_ = nullptr;
    this->is_lost = true;
  }
};

}  // namespace seriate::detail::checkpoint
