# The report, and Kafka and ClickHouse where their libraries are present.

find_package(fmt CONFIG REQUIRED)
target_sources(validate-connections PRIVATE report/report.cpp report/report_file.cpp)
target_link_libraries(validate-connections PRIVATE seriate_html fmt::fmt)

if(TARGET seriate_kafka)
  seriate_add_library(validator_kafka sinks/kafka_sink.cpp sources/kafka/assignment.cpp sources/kafka/kafka_source.cpp
                      sources/kafka/key_check.cpp)
  target_link_libraries(validator_kafka PUBLIC validator_core seriate_kafka PRIVATE fmt::fmt)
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
