#include <gmock/gmock.h>

#include "html/format.hpp"
#include "html/page.hpp"

namespace html {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(html, text_stays_text_everywhere) {
  const std::string text = "<b x='\"&{}>";
  const auto name = [&](double) { return std::string{text}; };
  page all{text, text};
  all.heading(text);
  all.paragraph(text);
  all.callout(text);
  all.figures({{text, text, text}});
  all.add(table{{{text}}, {{text}}});
  all.add(bar_chart{text, {{text, 1, text}}});
  all.add(line_chart{text, {text, name}, {text, name}, {{text, {{1, 1, text}, {2, 2}}}}});
  EXPECT_THAT(all.str(), Not(HasSubstr("<b ")));
  EXPECT_THAT(all.str(), HasSubstr("<h1>&#60;b x=&#39;&#34;&#38;{}&#62;</h1>"));
}

TEST(html, bars_are_in_proportion) {
  const std::string drawn = draw(bar_chart{"", {{"a", 4000, "4,000"}, {"b", 1000, ""}, {"c", 0, ""}}});
  for (const char* part : {"width='100.0%'", "width='25.0%'", "width='0.0%'", ">4,000<"})
    EXPECT_THAT(drawn, HasSubstr(part));
}

TEST(html, any_values_have_a_place_on_an_axis) {
  for (const double value : {0.0, 1e-9, 1.0, 2.0, 5.0, 1e18}) {
    const line_chart chart{"", {"", format_share}, {"", format_share, {1, 2}}, {{"", {{value, value}, {0, value}}}}};
    EXPECT_THAT(draw(chart), Not(::testing::ContainsRegex("nan|inf|='-"))) << value;
  }
}

TEST(html, numbers_are_for_people) {
  EXPECT_EQ(format_count(999), "999");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
  EXPECT_EQ(format_share(0), "0%");
  EXPECT_EQ(format_share(0.0000187), "0.0019%");
  EXPECT_EQ(format_share(0.1), "10%");
  EXPECT_EQ(format_share(0.24253), "24.3%");
  EXPECT_EQ(format_share(0.99998), "99.998%");
  EXPECT_EQ(format_bytes(512), "512 B");
  EXPECT_EQ(format_bytes(1.5 * 1024 * 1024), "1.5 MiB");
}

}  // namespace
}  // namespace html
