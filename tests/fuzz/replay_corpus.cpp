#include <filesystem>
#include <fstream>
#include <iostream>
#include <sstream>

#include "properties.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int checked = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{argv[1]}) {
    if (!entry.is_regular_file()) continue;
    std::cerr << entry.path().string() << '\n';
    std::ostringstream text;
    text << std::ifstream{entry.path(), std::ios::binary}.rdbuf();
    input::testing::check_json(text.view());
    input::testing::check_reader(text.view());
    input::testing::check_times(text.view());
    ++checked;
  }
  return checked > 0 ? 0 : 1;
}
