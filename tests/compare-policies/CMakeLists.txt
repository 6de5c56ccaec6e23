seriate_add_test(compare_policies_test compare_policies_test.cpp)
target_link_libraries(compare_policies_test PRIVATE seriate::compare seriate_input seriate_html)
target_include_directories(compare_policies_test PRIVATE "${PROJECT_SOURCE_DIR}/bench/compare-policies")
add_dependencies(compare_policies_test compare-policies compare-own-policy)
