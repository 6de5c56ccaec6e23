if(NOT TARGET validate-connections)
  return()
endif()

seriate_add_test(validator-tests harness.cpp model.cpp program_test.cpp recovery_test.cpp verdict_test.cpp)
target_link_libraries(validator-tests PRIVATE validator_core)
add_dependencies(validator-tests validate-connections generate-connections)
