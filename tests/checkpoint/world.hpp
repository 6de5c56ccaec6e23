// One of each kind of part, with a checkpointer over them all. It is the only place where the tests of crashes and
// damage instantiate the library.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <seriate/checkpoint.hpp>

#include "model/seeded.hpp"

class world {
 public:
  using setting = seriate::detail::checkpoint::setting;

  /// Sizes with which a few hundred events make several steps, blocks, chunks and files.
  static seriate::detail::checkpoint::tuning small_sizes();

  world();
  world(const world&) = delete;
  world& operator=(const world&) = delete;
  ~world();

  /// Makes the checkpointer, which loads the folder's newest checkpoint.
  void open(const setting& where, const seriate::checkpoint_options& options = {});
  seriate::checkpointer& saver();

  /// Changes the parts a little. What it does depends only on `seed`, on `age()` and on the parts' state.
  void stir(std::uint64_t seed);
  /// How often it has been stirred. This is one of the parts.
  [[nodiscard]] std::uint64_t age() const;

  /// All the state that a snapshot keeps, in an order that does not depend on how it is held.
  [[nodiscard]] std::string describe() const;

 private:
  struct parts;
  std::unique_ptr<parts> parts_;
  std::unique_ptr<seriate::checkpointer> saver_;
};
