seriate_add_program(seriate-bench-snapshot snapshot.cpp ../suite/harness/workload.cpp)
target_include_directories(seriate-bench-snapshot PRIVATE ../suite)
target_link_libraries(seriate-bench-snapshot PRIVATE seriate::snapshot)
# The figures are for what most users build: -O2 and no -march, whatever the build type.
target_compile_options(seriate-bench-snapshot PRIVATE -O2)
target_compile_definitions(seriate-bench-snapshot PRIVATE NDEBUG)

if(SERIATE_BUILD_TESTS)
  add_test(NAME bench.snapshots_load_what_they_saved COMMAND seriate-bench-snapshot compare 20000)
  set_tests_properties(bench.snapshots_load_what_they_saved PROPERTIES LABELS bench)
endif()
