# A program's tests are left out when the program is.
set(left_out "")
if(NOT SERIATE_BUILD_EXAMPLES)
  list(APPEND left_out examples pipeline validator)
endif()
if(NOT SERIATE_BUILD_BENCH)
  list(APPEND left_out compare-policies)
endif()
if(NOT SERIATE_BUILD_EXAMPLES AND NOT SERIATE_BUILD_BENCH)
  list(APPEND left_out fuzz input)
endif()

seriate_add_subdirectories(EXCEPT ${left_out})
