# The time of these tests goes into compiling. So they are not optimised, and those that can share a file do.
seriate_add_test(snapshot_test format_test.cpp fold_test.cpp file_test.cpp fuzz_loader.cpp parts_test.cpp sample.cpp)
target_link_libraries(snapshot_test PRIVATE seriate::snapshot)
target_compile_options(snapshot_test PRIVATE -O0)
set_target_properties(snapshot_test PROPERTIES UNITY_BUILD ON)
set_source_files_properties(sample.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Its XML archives would get exports.

seriate_add_test(release_test release_test.cpp)
target_link_libraries(release_test PRIVATE seriate::snapshot)
target_compile_options(release_test PRIVATE -O0)

if(TARGET seriate_models)
  seriate_add_test(snapshot_model_test model_test.cpp)
  target_link_libraries(snapshot_model_test PRIVATE seriate::snapshot seriate_models)
  if(NOT MSVC)
    # Its time goes into compiling the loaders, not into running them.
    target_compile_options(snapshot_model_test PRIVATE -O0)
  endif()
endif()

# Its own `serialize` for chrono's types can't share a program with the library's.
seriate_add_test(own_chrono_test own_chrono_test.cpp)
target_link_libraries(own_chrono_test PRIVATE seriate::snapshot)
target_compile_options(own_chrono_test PRIVATE -O0)

# xxhash.h before the library's header: linked (1), inline (2), compiled in (3); and after it: plain (4), inline (5).
find_library(SERIATE_XXHASH_LIBRARY xxhash)
if(SERIATE_XXHASH_LIBRARY AND TARGET reshard)
  foreach(way RANGE 1 5)
    seriate_add_program(own-xxhash-${way} own_xxhash.cpp)
    target_link_libraries(own-xxhash-${way} PRIVATE seriate::snapshot)
    target_compile_options(own-xxhash-${way} PRIVATE -O0 -DWAY=${way})
    add_test(NAME snapshot.own_xxhash_${way} COMMAND own-xxhash-${way})
    set_tests_properties(snapshot.own_xxhash_${way} PROPERTIES LABELS snapshot)
  endforeach()
  target_link_libraries(own-xxhash-1 PRIVATE "${SERIATE_XXHASH_LIBRARY}")
endif()

if(TARGET reshard AND UNIX)
  add_test(NAME snapshot.reshard COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/reshard_test" $<TARGET_FILE:reshard>)
  set_tests_properties(snapshot.reshard PROPERTIES LABELS snapshot)
endif()
