# Kafka is optional: what needs it asks whether this target exists.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(rdkafka QUIET IMPORTED_TARGET GLOBAL rdkafka>=2.0)
endif()
if(NOT rdkafka_FOUND)
  message(STATUS "seriate: librdkafka 2.0 or later was not found, so the examples are built without Kafka")
  return()
endif()

seriate_add_library(seriate_kafka client.cpp producer.cpp properties.cpp)
target_include_directories(seriate_kafka PUBLIC ..)
target_link_libraries(seriate_kafka PUBLIC PkgConfig::rdkafka)
target_compile_definitions(seriate_kafka PUBLIC SERIATE_HAS_KAFKA)
