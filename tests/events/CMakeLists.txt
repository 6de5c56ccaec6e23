seriate_add_test(events_test event_store_test.cpp)
target_link_libraries(events_test PRIVATE seriate_seeds)
if(NOT MSVC)
  target_compile_options(events_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
