find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)

seriate_add_library(connection_traffic spelling.cpp traffic.cpp)
target_include_directories(connection_traffic PUBLIC .)
target_link_libraries(connection_traffic PRIVATE fmt::fmt validator_rules)

seriate_add_program(generate-connections main.cpp)
target_link_libraries(generate-connections PRIVATE connection_traffic seriate_input CLI11::CLI11
                                                   $<TARGET_NAME_IF_EXISTS:seriate_kafka>)
