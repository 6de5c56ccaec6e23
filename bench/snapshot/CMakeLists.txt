find_package(Threads REQUIRED)

set(benchmarks snapshot)
if(UNIX)
  list(APPEND benchmarks checkpoint)
endif()
foreach(name IN LISTS benchmarks)
  seriate_add_program(seriate-bench-${name} EXCLUDE_FROM_ALL ${name}.cpp ../suite/harness/workload.cpp)
  target_include_directories(seriate-bench-${name} PRIVATE ../suite)
  target_link_libraries(seriate-bench-${name} PRIVATE seriate::snapshot Threads::Threads)
  # The figures are for what most users build: -O2 and no -march, whatever the build type.
  target_compile_options(seriate-bench-${name} PRIVATE -O2)
  target_compile_definitions(seriate-bench-${name} PRIVATE NDEBUG)
endforeach()
