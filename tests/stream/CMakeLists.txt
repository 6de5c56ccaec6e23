seriate_add_test(stream_test stream_test.cpp)
seriate_add_test(stream_model_test subject.cpp story.cpp cases_test.cpp fleet_test.cpp promises_test.cpp rough_test.cpp
                 traffic_test.cpp windows_test.cpp)
target_link_libraries(stream_model_test PRIVATE seriate::snapshot seriate_seeds)
set_target_properties(stream_model_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(story.cpp cases_test.cpp promises_test.cpp rough_test.cpp traffic_test.cpp windows_test.cpp
                            PROPERTIES UNITY_GROUP schedules)
if(UNIX)
  seriate_add_test(stream_resume_test resume_test.cpp)
  target_link_libraries(stream_resume_test PRIVATE seriate::snapshot)
  target_compile_options(stream_resume_test PRIVATE -O0)
endif()
if(NOT MSVC)
  target_compile_options(stream_test PRIVATE -O0)  # Its time goes into compiling, not into running.
endif()
