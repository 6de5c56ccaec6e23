# Finds what seriate stands on. The source tree and the installed package both use this file, so seriate::snapshot
# depends on what the consumer has, not on what was there when seriate was installed.
# These are functions so that the Boost_* variables of the caller's own search stay as they were.

cmake_policy(VERSION 3.21...3.31)
# FindBoost tries Boost's own package first. It also finds a plain folder of headers, which has none.
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 OLD)
endif()

# Defines Boost::headers if it can. A project that brings its own Boost already has it.
function(seriate_find_boost)
  if(NOT TARGET Boost::headers)
    find_package(Boost 1.74 QUIET)
  endif()
endfunction()

# seriate_add_snapshot_target([GLOBAL]): defines seriate::snapshot if it can.
function(seriate_add_snapshot_target)
  if(NOT TARGET Boost::serialization)
    find_package(Boost 1.74 QUIET OPTIONAL_COMPONENTS serialization)
  endif()
  find_path(SERIATE_XXHASH_INCLUDE_DIR xxhash.h DOC "The folder that holds xxhash.h")
  mark_as_advanced(SERIATE_XXHASH_INCLUDE_DIR)
  if(TARGET Boost::serialization AND SERIATE_XXHASH_INCLUDE_DIR AND NOT TARGET seriate::snapshot)
    add_library(seriate::snapshot INTERFACE IMPORTED ${ARGN})
    target_include_directories(seriate::snapshot INTERFACE "${SERIATE_XXHASH_INCLUDE_DIR}")
    target_link_libraries(seriate::snapshot INTERFACE seriate::seriate Boost::serialization)
  endif()
endfunction()

# What the programs' readers link, and so what seriate::compare does.
function(seriate_find_reader_libraries)
  find_package(simdjson CONFIG REQUIRED)
  find_package(fmt CONFIG REQUIRED)
  # Debian 12's RE2 has no CMake package. Newer ones need theirs, which brings in Abseil.
  find_package(re2 CONFIG QUIET)
  if(NOT TARGET re2::re2)
    find_path(SERIATE_RE2_INCLUDE_DIR re2/re2.h REQUIRED)
    find_library(SERIATE_RE2_LIBRARY re2 REQUIRED)
    add_library(re2::re2 INTERFACE IMPORTED)
    target_include_directories(re2::re2 INTERFACE "${SERIATE_RE2_INCLUDE_DIR}")
    target_link_libraries(re2::re2 INTERFACE "${SERIATE_RE2_LIBRARY}")
  endif()
endfunction()

set(seriate_compare_needs "It is installed with the programs.")
set(seriate_needs "seriate needs Boost's headers, 1.74 or later. Install them, or set Boost_ROOT.")
set(seriate_snapshot_needs "seriate::snapshot needs Boost.Serialization and xxhash.h.")
