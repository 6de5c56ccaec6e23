find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)

# All of the program but main, for users to link with policies of their own.
seriate_add_library(seriate_compare
  arrivals.cpp comparison.cpp disorder.cpp html_report.cpp json_report.cpp line_chart.cpp policy.cpp program.cpp
  replay.cpp sessions.cpp spans.cpp text_report.cpp trace.cpp wording.cpp)
add_library(seriate::compare ALIAS seriate_compare)
set_target_properties(seriate_compare PROPERTIES EXPORT_NAME compare)
target_include_directories(seriate_compare PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(seriate_compare PRIVATE seriate_input seriate_html fmt::fmt $<BUILD_INTERFACE:CLI11::CLI11>)
set_source_files_properties(program.cpp PROPERTIES COMPILE_DEFINITIONS SERIATE_PROJECT_VERSION="${PROJECT_VERSION}")

seriate_add_program(compare-policies main.cpp)
target_link_libraries(compare-policies PRIVATE seriate::compare)

seriate_add_program(compare-own-policy own_policy.cpp)
target_link_libraries(compare-own-policy PRIVATE seriate::compare)
