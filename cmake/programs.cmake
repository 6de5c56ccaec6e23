# How this project builds its own programs and tests. None of it reaches a consumer.

function(seriate_set_build_flags target)
  set_target_properties(${target} PROPERTIES CXX_STANDARD 20 CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF)
  if(MSVC)
    target_compile_options(${target} PRIVATE /W4 $<$<BOOL:${SERIATE_WARNINGS_AS_ERRORS}>:/WX>)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
                                             $<$<BOOL:${SERIATE_WARNINGS_AS_ERRORS}>:-Werror>)
  endif()
endfunction()

# seriate_join_sources(target): with SERIATE_UNITY_BUILD, it is compiled as one file, which reads its headers once.
function(seriate_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD "${SERIATE_UNITY_BUILD}" UNITY_BUILD_BATCH_SIZE 0)
  if(SERIATE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC takes each source for a header then, whose classes should not use its unnamed namespace.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

# seriate_add_library(name sources...): a static library that programs and tests share.
function(seriate_add_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC seriate::seriate)
  seriate_set_build_flags(${name})
  seriate_join_sources(${name})
endfunction()

# seriate_add_program(name sources...): <build>/bin/<name>.
function(seriate_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE seriate::seriate)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  seriate_set_build_flags(${name})
endfunction()

# seriate_add_test(name sources... [PROPERTIES ctest-property value...]): a GoogleTest program. CTest runs each of its
# cases, labelled with the folder's name. SERIATE_SOURCE_DIR and SERIATE_BIN_DIR tell it where data and programs are.
function(seriate_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" PROPERTIES)
  seriate_add_program(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE SERIATE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                             SERIATE_BIN_DIR="${PROJECT_BINARY_DIR}/bin")
  if(NOT MSVC)
    # Tests keep their assertions, and spend longer in the compiler than they do running.
    target_compile_options(${name} PRIVATE -UNDEBUG $<$<CONFIG:Release>:-O1>)
  endif()
  set_property(GLOBAL APPEND PROPERTY seriate_tests ${name})
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${folder} TIMEOUT 600 ${arg_PROPERTIES})
endfunction()

# seriate_add_subdirectories([EXCEPT folders...]): adds each folder here that has a CMakeLists.txt.
function(seriate_add_subdirectories)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" EXCEPT)
  file(GLOB lists CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    if(NOT folder IN_LIST arg_EXCEPT)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()
