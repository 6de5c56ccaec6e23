seriate_add_test(input_test html_test.cpp log_test.cpp reader_test.cpp stream_test.cpp time_test.cpp)
target_link_libraries(input_test PRIVATE seriate_input seriate_html)
target_compile_options(input_test PRIVATE -O0)  # Its time goes into compiling, not into running.
seriate_join_sources(input_test)
