cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(WAY STREQUAL "find_package")
  find_package(seriate 0.1 CONFIG REQUIRED ${COMPONENTS})
elseif(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${SOURCE}" seriate)
elseif(WAY STREQUAL "fetch_content")
  include(FetchContent)
  FetchContent_Declare(seriate GIT_REPOSITORY "${SOURCE}" GIT_TAG main)
  FetchContent_MakeAvailable(seriate)
endif()

if(CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD OR DEFINED Boost_FOUND OR TARGET GTest::gtest)
  message(FATAL_ERROR "seriate changed its consumer's settings")
endif()

enable_testing()

add_executable(core core.cpp)
target_link_libraries(core PRIVATE seriate::seriate)

if(TARGET seriate::snapshot)
  add_executable(snapshot EXCLUDE_FROM_ALL snapshot.cpp)
  target_link_libraries(snapshot PRIVATE seriate::snapshot)
endif()

if(TARGET seriate::compare)
  add_executable(compare EXCLUDE_FROM_ALL own_policy.cpp)
  target_link_libraries(compare PRIVATE seriate::compare)
endif()
