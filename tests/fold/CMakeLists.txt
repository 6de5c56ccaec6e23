seriate_add_test(fold_test fold_buffer_test.cpp)
target_link_libraries(fold_test PRIVATE seriate_seeds)

seriate_add_test(fold_model_test model_test.cpp fold_model.cpp)
target_link_libraries(fold_model_test PRIVATE seriate_seeds)
if(NOT MSVC)
  target_compile_options(fold_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
