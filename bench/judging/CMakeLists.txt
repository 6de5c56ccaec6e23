if(NOT TARGET validator_rules)
  return()
endif()

seriate_add_program(seriate-bench-judging judging.cpp)
target_link_libraries(seriate-bench-judging PRIVATE validator_rules connection_traffic)
# The figures are for what most users build: -O2 and no -march, whatever the build type.
target_compile_options(seriate-bench-judging PRIVATE -O2)
target_compile_definitions(seriate-bench-judging PRIVATE NDEBUG)

if(SERIATE_BUILD_TESTS)
  add_test(NAME bench.sessions_and_folds_give_the_same_verdicts COMMAND seriate-bench-judging 100000 50)
  set_tests_properties(bench.sessions_and_folds_give_the_same_verdicts PROPERTIES LABELS bench)
endif()
