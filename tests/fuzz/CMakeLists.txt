find_package(simdjson CONFIG REQUIRED)

seriate_add_library(input_properties properties.cpp)
target_include_directories(input_properties SYSTEM PRIVATE "${SERIATE_CCTZ_INCLUDE_DIR}")
target_link_libraries(input_properties PRIVATE seriate_input simdjson::simdjson "${SERIATE_CCTZ_LIBRARY}")

# With any compiler: checks the files under corpus/, which are the fuzzers' seeds and what they have found.
seriate_add_program(replay-corpus replay_corpus.cpp)
target_link_libraries(replay-corpus PRIVATE input_properties)
add_test(NAME fuzz.corpus COMMAND replay-corpus "${CMAKE_CURRENT_SOURCE_DIR}/corpus")
set_tests_properties(fuzz.corpus PROPERTIES LABELS fuzz)

# The fuzzers themselves, in a build that is instrumented for them; `run` makes one.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  foreach(part IN ITEMS json reader times)
    seriate_add_program(fuzz-${part} fuzzer.cpp)
    target_compile_definitions(fuzz-${part} PRIVATE SERIATE_FUZZ_CHECK=check_${part})
    target_link_libraries(fuzz-${part} PRIVATE input_properties -fsanitize=fuzzer)
  endforeach()
endif()
