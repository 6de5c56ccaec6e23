seriate_add_test(sequence_test sequence_buffer_test.cpp)
target_link_libraries(sequence_test PRIVATE seriate_seeds)

seriate_add_test(sequence_model_test model_test.cpp bounds_test.cpp)
target_link_libraries(sequence_model_test PRIVATE seriate_seeds)

seriate_add_test(sequence_snapshot_test snapshot_test.cpp)
target_link_libraries(sequence_snapshot_test PRIVATE seriate::snapshot)
if(NOT MSVC)
  # Their time goes into compiling, not into running.
  target_compile_options(sequence_test PRIVATE -O0)
  target_compile_options(sequence_snapshot_test PRIVATE -O0)
endif()
