seriate_add_test(stream_test stream_test.cpp)
seriate_add_test(stream_model_test subject.cpp story.cpp rough_test.cpp promises_test.cpp cases_test.cpp fleet_test.cpp)
target_link_libraries(stream_model_test PRIVATE seriate::snapshot seriate_seeds)
if(NOT MSVC)
  target_compile_options(stream_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
