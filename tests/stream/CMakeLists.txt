seriate_add_test(stream_promises_test subject.cpp story.cpp rough_test.cpp promises_test.cpp)
target_link_libraries(stream_promises_test PRIVATE seriate::snapshot seriate_seeds)
seriate_add_test(stream_test stream_test.cpp fleet_test.cpp)
