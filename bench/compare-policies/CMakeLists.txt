find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)

seriate_add_library(policy_comparison
  comparison.cpp disorder.cpp html_report.cpp json_report.cpp policy.cpp replay.cpp sessions.cpp spans.cpp
  text_report.cpp trace.cpp wording.cpp)
target_include_directories(policy_comparison PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(policy_comparison PUBLIC seriate_input seriate_html PRIVATE fmt::fmt)

seriate_add_program(compare-policies main.cpp)
target_link_libraries(compare-policies PRIVATE policy_comparison CLI11::CLI11)
target_compile_definitions(compare-policies PRIVATE SERIATE_VERSION="${PROJECT_VERSION}")
