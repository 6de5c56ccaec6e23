# The two public targets. They pass on C++20, the include path and Boost, and nothing else.

set(seriate_oldest_boost 1.74)

# A parent project may bring its own Boost.
if(NOT TARGET Boost::headers)
  find_package(Boost ${seriate_oldest_boost} REQUIRED)
endif()
if(NOT TARGET Boost::serialization)
  find_package(Boost ${seriate_oldest_boost} QUIET OPTIONAL_COMPONENTS serialization)
endif()

add_library(seriate INTERFACE)
add_library(seriate::seriate ALIAS seriate)
target_compile_features(seriate INTERFACE cxx_std_20)
target_include_directories(seriate INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_link_libraries(seriate INTERFACE Boost::headers)

if(TARGET Boost::serialization)
  add_library(seriate_snapshot INTERFACE)
  add_library(seriate::snapshot ALIAS seriate_snapshot)
  set_target_properties(seriate_snapshot PROPERTIES EXPORT_NAME snapshot)
  target_link_libraries(seriate_snapshot INTERFACE seriate::seriate Boost::serialization)
elseif(SERIATE_BUILD_TESTS OR SERIATE_BUILD_BENCH OR SERIATE_BUILD_EXAMPLES)
  message(FATAL_ERROR "seriate's tests, benchmarks and examples need Boost.Serialization. Install it, or turn off "
                      "SERIATE_BUILD_TESTS, SERIATE_BUILD_BENCH and SERIATE_BUILD_EXAMPLES.")
else()
  message(STATUS "seriate: Boost.Serialization was not found, so there is no seriate::snapshot target")
endif()
