seriate_add_test(sessions_test session_buffer_test.cpp)
target_link_libraries(sessions_test PRIVATE seriate_seeds)

seriate_add_test(sessions_model_test model_test.cpp cost_test.cpp bounds_test.cpp)
target_link_libraries(sessions_model_test PRIVATE seriate_models)
if(NOT MSVC)
  target_compile_options(sessions_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
