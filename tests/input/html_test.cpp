#include <gmock/gmock.h>

#include "html/format.hpp"
#include "html/page.hpp"

namespace html {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(html, text_stays_text_everywhere) {
  const std::string text = "<b x='\"&{}>";
  page all{text, text};
  all.heading(text);
  all.paragraph(text);
  all.callout(text);
  all.figures({{text, text, text}});
  all.add(table{{{text}}, {{text}}});
  all.add(bar_chart{text, {{text, 1, text}}});
  EXPECT_THAT(all.str(), Not(HasSubstr("<b ")));
  EXPECT_THAT(all.str(), HasSubstr("<h1>&#60;b x=&#39;&#34;&#38;{}&#62;</h1>"));
}

TEST(html, bars_are_in_proportion) {
  page bars{""};
  bars.add(bar_chart{"", {{"a", 4000, "4,000"}, {"b", 1000, ""}, {"c", 0, ""}}});
  for (const char* part : {"width:100.0%", "width:25.0%", "width:0.0%", ">4,000<"})
    EXPECT_THAT(bars.str(), HasSubstr(part));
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
