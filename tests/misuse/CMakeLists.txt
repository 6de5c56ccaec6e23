add_library(no-mistake OBJECT mistakes.cpp)
target_link_libraries(no-mistake PRIVATE seriate::seriate)
seriate_set_build_flags(no-mistake)
target_compile_options(no-mistake PRIVATE -O0)

# Most of each test's time would go to reading the library. GCC takes a precompiled header from where it would look for
# the header itself.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/seriate")
  add_custom_command(OUTPUT seriate/seriate.hpp.gch DEPENDS $<TARGET_OBJECTS:no-mistake>
                     COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -w "-I${PROJECT_SOURCE_DIR}/include"
                             "${PROJECT_SOURCE_DIR}/include/seriate/seriate.hpp" -o seriate/seriate.hpp.gch)
  add_custom_target(precompiled-library ALL DEPENDS seriate/seriate.hpp.gch)
  add_dependencies(precompiled-library no-mistake)
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mistakes.cpp)
file(STRINGS mistakes.cpp mistakes REGEX "^#(el)?if")
foreach(mistake IN LISTS mistakes)
  string(REGEX MATCH "([a-z_]+)\\)? +// (.*)" mistake "${mistake}")
  add_test(NAME misuse.${CMAKE_MATCH_1}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/expect-one-error" "${CMAKE_MATCH_2}"
                   "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -D${CMAKE_MATCH_1} "-I${CMAKE_CURRENT_BINARY_DIR}"
                   "-I$<JOIN:$<TARGET_PROPERTY:no-mistake,INCLUDE_DIRECTORIES>,;-I>"
                   "${CMAKE_CURRENT_SOURCE_DIR}/mistakes.cpp"
           COMMAND_EXPAND_LISTS)
  set_tests_properties(misuse.${CMAKE_MATCH_1} PROPERTIES LABELS misuse)
endforeach()
