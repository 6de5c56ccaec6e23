# The readers beside the libraries that they could have used instead.
find_package(benchmark CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_library(SERIATE_CSV_LIBRARY csv)
find_path(SERIATE_FCCP_INCLUDE_DIR libfccp/csv.h)
if(NOT SERIATE_CSV_LIBRARY OR NOT SERIATE_FCCP_INCLUDE_DIR)
  message(STATUS "seriate: libcsv or libfccp was not found, so there is no bench-input")
  return()
endif()

seriate_add_program(bench-input input_bench.cpp)
target_include_directories(bench-input SYSTEM PRIVATE "${SERIATE_FCCP_INCLUDE_DIR}" "${SERIATE_CCTZ_INCLUDE_DIR}")
target_link_libraries(bench-input PRIVATE seriate_input benchmark::benchmark_main simdjson::simdjson fmt::fmt
                                          "${SERIATE_CSV_LIBRARY}" "${SERIATE_CCTZ_LIBRARY}")
