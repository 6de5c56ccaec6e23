seriate_add_test(snapshot_test format_test.cpp parts_test.cpp file_test.cpp sample.cpp fuzz_loader.cpp)
target_link_libraries(snapshot_test PRIVATE seriate::snapshot)

if(TARGET seriate_models)
  seriate_add_test(snapshot_model_test model_test.cpp)
  target_link_libraries(snapshot_model_test PRIVATE seriate::snapshot seriate_models)
  if(NOT MSVC)
    # Its time goes into compiling the loaders, not into running them.
    target_compile_options(snapshot_model_test PRIVATE -O0)
  endif()
endif()

if(TARGET reshard AND UNIX)
  add_test(NAME snapshot.reshard COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/reshard_test" $<TARGET_FILE:reshard>)
  set_tests_properties(snapshot.reshard PROPERTIES LABELS snapshot)
endif()
