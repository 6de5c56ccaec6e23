cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(WAY MATCHES "find_package|conan")
  set(WANTED 0.3 CACHE STRING "The version to ask for")
  find_package(seriate ${WANTED} CONFIG REQUIRED ${COMPONENTS})
  set(packaged_version ${seriate_VERSION} CACHE INTERNAL "")
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${SOURCE}" seriate)
elseif(WAY STREQUAL "fetch_content")
  include(FetchContent)
  FetchContent_Declare(seriate GIT_REPOSITORY "${SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(seriate)
endif()

# Conan's toolchain file sets the first two itself.
if(((CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD) AND NOT WAY STREQUAL "conan") OR DEFINED Boost_FOUND OR TARGET GTest::gtest)
  message(FATAL_ERROR "seriate changed its consumer's settings")
endif()

enable_testing()

add_executable(core core.cpp)
target_link_libraries(core PRIVATE seriate::seriate)

if(TARGET seriate::snapshot)
  add_executable(snapshot EXCLUDE_FROM_ALL snapshot.cpp)
  target_link_libraries(snapshot PRIVATE seriate::snapshot)
  if(packaged_version)
    string(REPLACE "." "," version_parts ${packaged_version})
    target_compile_definitions(snapshot PRIVATE PACKAGED_VERSION=${version_parts})
  endif()
endif()

if(TARGET seriate::compare)
  add_executable(compare EXCLUDE_FROM_ALL own_policy.cpp)
  target_link_libraries(compare PRIVATE seriate::compare)
endif()
