seriate_add_test(memory_test memory_test.cpp stages_test.cpp)
target_link_libraries(memory_test PRIVATE seriate_seeds)
if(NOT MSVC)
  target_compile_options(memory_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
