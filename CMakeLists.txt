cmake_minimum_required(VERSION 3.21...3.31)

file(STRINGS include/seriate/version.hpp version REGEX "^#define SERIATE_VERSION_")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version . version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS include/seriate/version.hpp)
project(seriate VERSION ${version} DESCRIPTION "Puts out-of-order events back in order" LANGUAGES CXX)

option(SERIATE_BUILD_TESTS "Build seriate's tests" ${PROJECT_IS_TOP_LEVEL})
option(SERIATE_BUILD_BENCH "Build seriate's benchmarks and compare-policies" ${PROJECT_IS_TOP_LEVEL})
option(SERIATE_BUILD_EXAMPLES "Build seriate's examples and validate-connections" ${PROJECT_IS_TOP_LEVEL})
option(SERIATE_INSTALL "Give seriate install rules" ${PROJECT_IS_TOP_LEVEL})
option(SERIATE_WARNINGS_AS_ERRORS "Fail on a warning in seriate's own programs and tests" OFF)

get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(PROJECT_IS_TOP_LEVEL AND NOT multi_config AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

include(cmake/library.cmake)
include(cmake/programs.cmake)

if(SERIATE_BUILD_BENCH)
  # The baselines need a newer Boost than the library does, so they look at Boost_VERSION.
  find_package(Boost QUIET)
endif()

if(SERIATE_BUILD_TESTS)
  enable_testing()
  find_package(GTest CONFIG REQUIRED)
  include(GoogleTest)
endif()

# The validator and compare-policies share their readers.
if((SERIATE_BUILD_EXAMPLES OR SERIATE_BUILD_BENCH) AND EXISTS "${PROJECT_SOURCE_DIR}/examples/common/CMakeLists.txt")
  add_subdirectory(examples/common)
endif()
if(SERIATE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(SERIATE_BUILD_BENCH AND EXISTS "${PROJECT_SOURCE_DIR}/bench/CMakeLists.txt")
  add_subdirectory(bench)
endif()
if(SERIATE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(SERIATE_INSTALL)
  include(cmake/install.cmake)
endif()
