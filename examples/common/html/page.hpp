#pragma once

#include <string>
#include <string_view>
#include <vector>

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

/// The number of a colour in the page's style.
enum class tone { neutral = 0, good = 2 };

struct bar {
  std::string label;
  double value = 0;
  std::string text;  ///< Shown beside the bar, such as "1,204 (12%)".
  html::tone tone = tone::neutral;
};

/// Horizontal bars, one under another: for categories or ranges, with names of any length.
struct bar_chart {
  std::string title;
  std::vector<bar> bars{};
};

/// One self-contained page, light or dark as the reader prefers, with no scripts and nothing to fetch.
/// Every string but a drawing is text, never markup. Charts that follow one another share a row where there is room.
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
  /// A chart that the caller has drawn, and whose texts it has escaped.
  void add_drawing(std::string_view title, std::string_view markup);

  [[nodiscard]] std::string str() const;

 private:
  std::string title_;
  std::string body_;
};

}  // namespace html
