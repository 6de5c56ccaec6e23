find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)

if(NOT TARGET seriate_kafka AND NOT EXISTS "${PROJECT_BINARY_DIR}/examples/common/kafka")
  add_subdirectory(../common/kafka kafka)
endif()

seriate_add_library(connection_traffic spelling.cpp traffic.cpp)
target_include_directories(connection_traffic PUBLIC .)
target_link_libraries(connection_traffic PRIVATE fmt::fmt)

seriate_add_program(generate-connections main.cpp output.cpp)
target_link_libraries(generate-connections PRIVATE connection_traffic CLI11::CLI11
                                                   $<TARGET_NAME_IF_EXISTS:seriate_kafka>)
