find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(Threads REQUIRED)

seriate_add_library(validator_core
  checkpoints/journal.cpp parsing/event_parser.cpp parsing/mac_address.cpp
  program/file_handle.cpp program/log.cpp program/settings.cpp report/report.cpp report/summary.cpp
  sinks/file_sinks.cpp sources/file_source.cpp sources/input_file.cpp
  state/histogram.cpp state/history.cpp state/ledger.cpp state/name_table.cpp state/outbox.cpp state/partition.cpp
  state/tallies.cpp)
target_include_directories(validator_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(validator_core PUBLIC validator_rules seriate::snapshot seriate_html Threads::Threads)

seriate_add_program(validate-connections main.cpp program/command_line.cpp)
target_link_libraries(validate-connections PRIVATE validator_core CLI11::CLI11)
target_compile_definitions(validate-connections PRIVATE SERIATE_PROJECT_VERSION="${PROJECT_VERSION}")

if(TARGET seriate_kafka)
  seriate_add_library(validator_kafka sinks/kafka_sink.cpp sources/kafka/assignment.cpp sources/kafka/kafka_source.cpp
                      sources/kafka/key_check.cpp)
  target_link_libraries(validator_kafka PUBLIC validator_core seriate_kafka)
  target_link_libraries(validate-connections PRIVATE validator_kafka)
endif()

find_package(CURL 7.62 QUIET)
if(CURL_FOUND)
  seriate_add_library(validator_clickhouse sinks/clickhouse_sink.cpp)
  target_link_libraries(validator_clickhouse PUBLIC validator_core CURL::libcurl)
  target_compile_definitions(validator_clickhouse PUBLIC SERIATE_HAS_CURL)
  target_link_libraries(validate-connections PRIVATE validator_clickhouse)
else()
  message(STATUS "seriate: libcurl was not found, so validate-connections is built without ClickHouse")
endif()
