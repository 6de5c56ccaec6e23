// How a checkpoint stores a `row_table`: an entry for each row.
#pragma once

#include <cstdint>
#include <utility>

#include <seriate/detail/checkpoint/record_table.hpp>
#include <seriate/detail/snapshot/row_table.hpp>

namespace seriate::detail::checkpoint {

template <class Row, class Allocator>
struct table_for<row_table<Row, Allocator>> {
  using part = row_table<Row, Allocator>;
  using type = record_table<part, table_for>;
  using item = Row;
  struct no_fields {};
  static constexpr const char* role = "rows";

  static void write_summary(output_archive& /*archive*/, const part& /*rows*/) {}
  static void read_summary(input_archive& /*archive*/, part& /*rows*/) {}
  static void write_fields(output_archive& /*archive*/, no_fields /*none*/) {}
  static no_fields read_fields(input_archive& /*archive*/) { return {}; }

  static void prefetch(const auto& core, std::uint32_t index) noexcept {
    if (index < core.id_limit()) detail::prefetch(&core.at(index));
  }

  static void visit(const auto& core, std::uint32_t index, auto visitor) {
    if (index < core.id_limit()) visitor(no_fields{}, core.at(index));
  }

  static void restore(part& rows, std::uint32_t index, no_fields /*none*/, Row&& row) {
    while (rows.size() <= index) rows.emplace_back();
    rows.edit(index) = std::move(row);
  }
};

}  // namespace seriate::detail::checkpoint
