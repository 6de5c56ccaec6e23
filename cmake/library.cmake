# The two public targets. They pass on C++20, include paths and Boost, and nothing else.

include("${CMAKE_CURRENT_LIST_DIR}/seriate-dependencies.cmake")

seriate_find_boost()
if(NOT TARGET Boost::headers)
  message(FATAL_ERROR "${seriate_needs}")
endif()

add_library(seriate INTERFACE)
add_library(seriate::seriate ALIAS seriate)
target_compile_features(seriate INTERFACE cxx_std_20)
target_include_directories(seriate INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(seriate INTERFACE Boost::headers)

seriate_add_snapshot_target(GLOBAL)
if(NOT TARGET seriate::snapshot)
  if(SERIATE_BUILD_TESTS OR SERIATE_BUILD_BENCH OR SERIATE_BUILD_EXAMPLES)
    message(FATAL_ERROR "${seriate_snapshot_needs} Install them, or turn off SERIATE_BUILD_TESTS, SERIATE_BUILD_BENCH "
                        "and SERIATE_BUILD_EXAMPLES.")
  endif()
  message(STATUS "${seriate_snapshot_needs} One is missing, so there is only seriate::seriate.")
endif()
