seriate_add_test(sort_test sort_test.cpp)
target_link_libraries(sort_test PRIVATE seriate_seeds)
