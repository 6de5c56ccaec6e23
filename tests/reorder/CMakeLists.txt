seriate_add_test(reorder_test reorder_buffer_test.cpp)
target_link_libraries(reorder_test PRIVATE seriate_seeds)

seriate_add_test(reorder_model_test model_test.cpp bounds_test.cpp)
target_link_libraries(reorder_model_test PRIVATE seriate_seeds)
if(NOT MSVC)
  target_compile_options(reorder_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
