if(NOT TARGET validate-connections)
  return()
endif()
find_package(fmt CONFIG REQUIRED)

seriate_add_library(seriate_harness harness.cpp model.cpp)
target_link_libraries(seriate_harness PRIVATE fmt::fmt)
target_include_directories(seriate_harness PUBLIC .)
target_compile_definitions(seriate_harness PRIVATE SERIATE_BIN_DIR="${PROJECT_BINARY_DIR}/bin")

seriate_add_test(validator-tests clocks_test.cpp diagnosis_test.cpp logs_test.cpp program_test.cpp recovery_test.cpp
                 verdict_test.cpp)
target_compile_options(validator-tests PRIVATE -O0)  # The programs that it starts do the work.
target_link_libraries(validator-tests PRIVATE seriate_harness validator_core)
add_dependencies(validator-tests reference-validator validate-connections generate-connections)
seriate_join_sources(validator-tests)
