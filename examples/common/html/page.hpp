#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "html/chart.hpp"

namespace html {

/// A headline number.
struct figure {
  std::string label;
  std::string value;
  std::string note{};
};

struct column {
  std::string name;
  bool numeric = false;  ///< Aligned to the right.
};

struct table {
  std::vector<column> columns;
  std::vector<std::vector<std::string>> rows{};
  std::vector<std::size_t> highlighted_rows{};
};

/// One self-contained page, light or dark as the reader prefers, with no scripts and nothing to fetch.
/// Every string given to it is text, never markup. Charts that follow one another share a row where there is room.
class page {
 public:
  explicit page(std::string_view title, std::string_view subtitle = {});

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  /// A paragraph that stands out: the page's conclusion.
  void callout(std::string_view text);
  void figures(const std::vector<figure>& row);
  void add(const table& content);
  void add(const bar_chart& chart);
  void add(const line_chart& chart);

  [[nodiscard]] std::string str() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace html
