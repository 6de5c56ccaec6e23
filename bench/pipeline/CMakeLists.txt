if(NOT TARGET validator_kafka)
  return()
endif()
find_package(fmt CONFIG REQUIRED)

seriate_add_program(kafka-rate kafka_rate.cpp)
target_link_libraries(kafka-rate PRIVATE seriate_kafka seriate_html fmt::fmt)
target_compile_definitions(kafka-rate PRIVATE SERIATE_BIN_DIR="${PROJECT_BINARY_DIR}/bin")
add_dependencies(kafka-rate generate-connections validate-connections)
