if(NOT TARGET validator_kafka OR NOT TARGET validator_clickhouse)
  message(STATUS "seriate: the pipeline's tests need librdkafka and libcurl, and are left out")
  return()
endif()
find_package(fmt CONFIG REQUIRED)

seriate_add_program(mock-kafka rig/mock_kafka.cpp)
target_link_libraries(mock-kafka PRIVATE seriate_kafka)

seriate_add_test(pipeline_test failures_test.cpp kafka_test.cpp logins_test.cpp outputs_test.cpp silence_test.cpp
                 topic_changes_test.cpp rig/broker.cpp rig/database.cpp rig/deployment.cpp rig/scenario.cpp)
target_include_directories(pipeline_test PRIVATE .)
target_link_libraries(pipeline_test PRIVATE connection_traffic seriate_harness validator_clickhouse validator_kafka
                                            fmt::fmt)
add_dependencies(pipeline_test generate-connections mock-kafka validate-connections)
target_compile_options(pipeline_test PRIVATE -O0)  # The programs that it starts do the work.
seriate_join_sources(pipeline_test)
