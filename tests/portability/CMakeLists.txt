# What one compiler can check. `toolchains` beside this file builds the tests with other compilers and Boosts.

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/include/*.hpp")
set(macros "#include \"${CMAKE_CURRENT_SOURCE_DIR}/foreign_macros.hpp\"\n")

# Each header compiles alone.
set(sources "")
set(dependencies "")
set(everything "")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "alone/${header}.cpp" CONTENT "${macros}#include <${header}>\n")
  list(APPEND sources "${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp")
  file(STRINGS "${PROJECT_SOURCE_DIR}/include/${header}" includes REGEX "^#include <([a-z_]+|boost/.*\\.hpp)>")
  list(APPEND dependencies ${includes})
  string(APPEND everything "#include <${header}>\n")
endforeach()

# A standard library may undefine min and max, so the macros are also tried between its headers and ours.
list(REMOVE_DUPLICATES dependencies)
list(JOIN dependencies "\n" dependencies)
file(CONFIGURE OUTPUT together.cpp CONTENT "${dependencies}\n${macros}${everything}")

add_library(headers OBJECT ${sources} "${CMAKE_CURRENT_BINARY_DIR}/together.cpp")
target_link_libraries(headers PRIVATE seriate::snapshot)
seriate_set_build_flags(headers)

seriate_add_program(bare-core bare_core.cpp)
target_compile_options(bare-core PRIVATE -fno-exceptions -fno-rtti -O0)
add_test(NAME portability.no_exceptions_or_rtti COMMAND bare-core)

seriate_add_program(exchange-snapshot exchange_snapshot.cpp)
target_link_libraries(exchange-snapshot PRIVATE seriate::snapshot)
target_compile_options(exchange-snapshot PRIVATE -O0)
add_test(NAME portability.exchange_snapshot COMMAND exchange-snapshot own.snapshot own.snapshot)

set_tests_properties(portability.no_exceptions_or_rtti portability.exchange_snapshot PROPERTIES LABELS portability)
