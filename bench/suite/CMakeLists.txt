find_package(benchmark CONFIG QUIET)
find_package(Threads REQUIRED)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(mallinfo2 malloc.h SERIATE_HAS_MALLINFO2)
if(NOT benchmark_FOUND OR Boost_VERSION VERSION_LESS 1.81 OR NOT SERIATE_HAS_MALLINFO2)
  message(STATUS "seriate: seriate-bench is left out; it needs Google Benchmark, Boost 1.81 and glibc 2.33")
  return()
endif()

# The figures are for what most users build: -O2 and no -march, whatever the build type.
add_library(bench_settings INTERFACE)
target_include_directories(bench_settings INTERFACE .)
target_compile_options(bench_settings INTERFACE -O2)
target_compile_definitions(bench_settings INTERFACE NDEBUG)

seriate_add_library(bench_harness harness/contest.cpp harness/main.cpp harness/report.cpp harness/workload.cpp)
target_link_libraries(bench_harness PUBLIC bench_settings seriate::snapshot Threads::Threads PRIVATE benchmark::benchmark)
# Nothing in these is timed.
set_source_files_properties(harness/contest.cpp harness/main.cpp harness/report.cpp PROPERTIES COMPILE_OPTIONS -O0)

# seriate-bench has every row. seriate-bench-<file> has one file's, and is quicker to rebuild while tuning.
# They take minutes to compile, so they are built only on request, as by `bench/run`.
set(every_row "")
foreach(rows IN ITEMS sessions stream folded windows types policies ordered timers sequence limits)
  add_library(bench_${rows} OBJECT EXCLUDE_FROM_ALL rows/${rows}.cpp)
  target_link_libraries(bench_${rows} PRIVATE seriate::snapshot bench_settings)
  seriate_set_build_flags(bench_${rows})
  list(APPEND every_row $<TARGET_OBJECTS:bench_${rows}>)

  seriate_add_program(seriate-bench-${rows} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:bench_${rows}>)
  target_link_libraries(seriate-bench-${rows} PRIVATE bench_harness)
endforeach()
seriate_add_program(seriate-bench EXCLUDE_FROM_ALL ${every_row})
target_link_libraries(seriate-bench PRIVATE bench_harness)

# `bench/run --dpdk` unpacks Debian's DPDK, and names the place.
if(SERIATE_DPDK_PREFIX)
  set(dpdk_libraries "${SERIATE_DPDK_PREFIX}/lib/${CMAKE_LIBRARY_ARCHITECTURE}")
  seriate_add_program(seriate-bench-dpdk EXCLUDE_FROM_ALL rows/dpdk.cpp)
  target_include_directories(seriate-bench-dpdk SYSTEM PRIVATE "${SERIATE_DPDK_PREFIX}/include"
                             "${SERIATE_DPDK_PREFIX}/include/dpdk"
                             "${SERIATE_DPDK_PREFIX}/include/${CMAKE_LIBRARY_ARCHITECTURE}/dpdk")
  target_compile_definitions(seriate-bench-dpdk PRIVATE ALLOW_EXPERIMENTAL_API)
  target_link_directories(seriate-bench-dpdk PRIVATE "${dpdk_libraries}")
  target_link_options(seriate-bench-dpdk PRIVATE LINKER:--disable-new-dtags)
  target_link_libraries(seriate-bench-dpdk PRIVATE bench_harness rte_reorder rte_eal)
endif()
