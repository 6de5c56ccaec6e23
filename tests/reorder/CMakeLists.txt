seriate_add_test(reorder_test reorder_buffer_test.cpp)
seriate_add_test(reorder_model_test model_test.cpp bounds_test.cpp)

foreach(test IN ITEMS reorder_test reorder_model_test)
  target_link_libraries(${test} PRIVATE seriate_seeds)
  if(NOT MSVC)
    target_compile_options(${test} PRIVATE -O0)  # Optimising would take longer than the time that it saves.
  endif()
endforeach()
