// A table is what a checkpoint stores of one container, together with the notes of what has changed in it since.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seriate/detail/checkpoint/store.hpp>
#include <seriate/detail/facade/lazy_core.hpp>
#include <seriate/detail/support/observer.hpp>

namespace seriate::detail::checkpoint {

template <class Part>
using core_in = typename std::remove_reference_t<decltype(core_access::of(std::declval<Part&>()))>::core_type;

/// Makes it if the container has none yet.
template <class Part>
core_in<Part>& core_of(Part& container) {
  return core_access::of(container).get();
}

/// How much a step may still write. Every table may write what it is *owed*, and they share a *base* beyond that.
class allowance {
 public:
  allowance(std::size_t items, std::size_t bytes) noexcept : items_(items), bytes_(bytes) {}

  void owe(std::uint64_t items) noexcept { owed_ = items; }

  [[nodiscard]] std::uint64_t items_left() const noexcept { return owed_ + (bytes_ != 0 ? items_ : 0); }

  void spend(std::uint64_t items, std::uint64_t bytes) noexcept {
    if (owed_ != 0) {
      reduce(owed_, items);
    } else {
      reduce(items_, items);
      reduce(bytes_, bytes);
    }
  }

 private:
  static void reduce(std::uint64_t& left, std::uint64_t amount) noexcept { left -= left < amount ? left : amount; }

  std::uint64_t owed_ = 0;
  std::uint64_t items_;
  std::uint64_t bytes_;
};

class table : pinned {
 public:
  table(store& files, std::uint64_t number) noexcept : store_(files), number_(number) {}
  virtual ~table() = default;

  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }
  [[nodiscard]] bool belongs_to(const store& files) const noexcept { return &store_ == &files; }

  /// Its container is gone, or its notes are incomplete. The container then gets a new table.
  [[nodiscard]] bool is_lost() const noexcept { return lost_; }
  void lose() noexcept { lost_ = true; }

  /// How many changes it has heard of since the last call.
  std::uint64_t take_changes() noexcept { return std::exchange(changes_, 0); }

  [[nodiscard]] bool has_changes() const noexcept { return changes_ != 0; }

  /// Refuses a call from a callback of the container, which is then between two states.
  virtual void check_at_rest() const = 0;
  /// Writes what has changed, or what is in files that are to go. Returns whether nothing is left.
  virtual bool write_changes(allowance& left) = 0;
  /// Writes what it has kept back in the hope of a larger block.
  virtual void write_notes() = 0;

  /// About how many of the stored bytes are still needed: in all, and in one file. Zero means that none are.
  [[nodiscard]] virtual std::uint64_t live_bytes() const noexcept = 0;
  [[nodiscard]] virtual std::uint64_t live_bytes_in(std::uint64_t file) const noexcept = 0;
  /// Has `write_changes` write again all that is live in the files before `end`.
  virtual void vacate(std::uint64_t end) = 0;

  /// Whether the last pass over the parts has met its container.
  bool is_met = false;
  /// How often it has been through all its changes without catching up, during this checkpoint.
  unsigned laps = 0;

 protected:
  store& store_;
  std::uint64_t changes_ = 0;

 private:
  std::uint64_t number_;
  bool lost_ = false;
};

/// A table that observes a container's core for as long as both exist.
template <class Core, class Observer>
class observing_table : public Observer, public table {  // NOLINT(misc-multiple-inheritance): two interfaces
 public:
  using table::table;

  ~observing_table() override {
    if (core_ != nullptr) core_->observer().set(nullptr);
  }

  void check_at_rest() const final {
    if (core_ != nullptr && core_->in_callback()) fail<std::logic_error>("seriate: a callback called a checkpointer");
  }

  void abandoned() noexcept final {
    core_ = nullptr;
    lose();
  }

 protected:
  void observe(Core& core) noexcept {
    core_ = &core;
    core.observer().set(this);
  }

  /// An observer must not throw into the container.
  SERIATE_INLINE void or_lose(auto note) noexcept {
    try {
      note();
    } catch (...) {
      lose();
    }
  }

  Core* core_ = nullptr;
};

/// Specialised for each container that has a table, as `type`. That is a `table` with these too:
///
///     static items_in(part)
///     start(part)                                 Observes it, with all that it holds as changed.
///     write_summary(archive, part)                The container's state beside its items.
///     load(archive, version, reader, part)        Reads that and the blocks into an empty part, and observes it.
template <class Part>
struct table_for {};

template <class Part>
concept has_table = requires { typename table_for<Part>::type; };

}  // namespace seriate::detail::checkpoint
