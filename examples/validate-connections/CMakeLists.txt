find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(Threads REQUIRED)

seriate_add_library(validator_core
  checkpoints/journal.cpp
  parsing/event_parser.cpp parsing/mac_address.cpp
  program/file_handle.cpp program/log.cpp program/settings.cpp program/stop_signal.cpp
  program/summary.cpp
  sinks/file_sinks.cpp sources/file_source.cpp sources/input_file.cpp
  state/histogram.cpp state/history.cpp state/ledger.cpp state/name_table.cpp state/outbox.cpp state/partition.cpp
  state/tallies.cpp)
target_include_directories(validator_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(validator_core PUBLIC validator_rules seriate::snapshot seriate_html Threads::Threads)

seriate_add_program(validate-connections main.cpp program/command_line.cpp)
target_link_libraries(validate-connections PRIVATE validator_core CLI11::CLI11)
set_source_files_properties(program/command_line.cpp PROPERTIES
  COMPILE_DEFINITIONS SERIATE_PROJECT_VERSION="${PROJECT_VERSION}")

include("${CMAKE_CURRENT_SOURCE_DIR}/extensions.cmake" OPTIONAL)
