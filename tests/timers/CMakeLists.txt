seriate_add_test(timers_test timer_wheel_test.cpp)
seriate_add_test(timers_model_test model_test.cpp bounds_test.cpp wheel_test.cpp)

foreach(test IN ITEMS timers_test timers_model_test)
  target_link_libraries(${test} PRIVATE seriate_seeds)
  if(NOT MSVC)
    target_compile_options(${test} PRIVATE -O0)  # Optimising would take longer than the time that it saves.
  endif()
endforeach()
