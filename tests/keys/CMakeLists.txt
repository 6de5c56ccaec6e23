seriate_add_test(keys_test key_index_test.cpp key_hash_test.cpp)
target_link_libraries(keys_test PRIVATE seriate_seeds)
if(NOT MSVC)
  target_compile_options(keys_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
