find_package(fmt CONFIG REQUIRED)

seriate_add_library(validator_rules judging/judge.cpp judging/steps.cpp judging/verdict.cpp)
target_include_directories(validator_rules PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(validator_rules PUBLIC seriate_input fmt::fmt)

seriate_add_program(reference-validator main.cpp)
target_link_libraries(reference-validator PRIVATE validator_rules seriate::snapshot)
