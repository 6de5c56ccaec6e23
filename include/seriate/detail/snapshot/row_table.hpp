// How a `row_table` is stored.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <seriate/detail/snapshot/fields.hpp>
#include <seriate/detail/snapshot/items.hpp>
#include <seriate/detail/snapshot/part.hpp>
#include <seriate/row_table.hpp>

namespace seriate::detail::snapshot {

template <class Row, class Allocator>
struct part_format<row_table<Row, Allocator>> {
  using part = row_table<Row, Allocator>;
  using time = void;
  static constexpr const char* kind = "a row_table";
  static constexpr std::uint32_t version = 1;

  template <class Archive>
  static void write(Archive& archive, const part& table) {
    item_writer<Row, Archive> rows(archive, "rows");
    write_count(archive, "rows", table.size());
    for (std::size_t index = 0; index < table.size(); ++index) rows.write_one(table[index]);
  }

  template <class Archive>
  static void read(Archive& archive, part& table, std::uint32_t /*stored_version*/) {
    item_reader<Row, Archive> rows(archive, "rows");
    rows.read_all(snapshot::read<std::uint64_t>(archive, "rows"), [&](auto piece) {
      for (auto&& row : piece) table.emplace_back(std::forward<decltype(row)>(row));
    });
  }
};

}  // namespace seriate::detail::snapshot
