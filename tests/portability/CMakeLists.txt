# What one compiler can check. `toolchains` beside this file builds the tests with other compilers and Boosts.

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/include/*.hpp")
set(macros "#include \"${CMAKE_CURRENT_SOURCE_DIR}/foreign_macros.hpp\"\n")

# Each header compiles alone. That takes a minute, so it is built only when asked for, as by `toolchains headers`.
set(public_sources "")
set(private_sources "")
set(dependencies "")
set(everything "")
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT "alone/${header}.cpp" CONTENT "${macros}#include <${header}>\n")
  if(header MATCHES "/detail/")
    list(APPEND private_sources "${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp")
  else()
    list(APPEND public_sources "${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp")
  endif()
  file(STRINGS "${PROJECT_SOURCE_DIR}/include/${header}" includes REGEX "^#include <([a-z_]+|boost/.*\\.hpp)>")
  list(APPEND dependencies ${includes})
  string(APPEND everything "#include <${header}>\n")
endforeach()

# A standard library may undefine min and max, so the macros are also tried between its headers and ours.
list(REMOVE_DUPLICATES dependencies)
list(JOIN dependencies "\n" dependencies)
file(CONFIGURE OUTPUT together.cpp CONTENT "${dependencies}\n${macros}${everything}")

add_library(headers OBJECT EXCLUDE_FROM_ALL ${public_sources} "${CMAKE_CURRENT_BINARY_DIR}/together.cpp")
add_library(private-headers OBJECT EXCLUDE_FROM_ALL ${private_sources})
foreach(target IN ITEMS headers private-headers)
  target_link_libraries(${target} PRIVATE seriate::snapshot)
  seriate_set_build_flags(${target})
endforeach()
# Reading the standard headers is most of the cost. So the private headers, which users never include alone, share them.
file(CONFIGURE OUTPUT dependencies.hpp CONTENT "${dependencies}\n")
target_precompile_headers(private-headers PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/dependencies.hpp")

add_test(NAME portability.layers COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake")

seriate_add_program(bare-core bare_core.cpp)
target_compile_options(bare-core PRIVATE -fno-exceptions -fno-rtti -O0)
add_test(NAME portability.no_exceptions_or_rtti COMMAND bare-core)

seriate_add_program(exchange-snapshot exchange_snapshot.cpp)
target_link_libraries(exchange-snapshot PRIVATE seriate::snapshot)
target_compile_options(exchange-snapshot PRIVATE -O0)
add_test(NAME portability.exchange_snapshot COMMAND exchange-snapshot own.snapshot own.snapshot)

set_tests_properties(portability.no_exceptions_or_rtti portability.exchange_snapshot portability.layers
                     PROPERTIES LABELS portability)
