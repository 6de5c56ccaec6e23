# The helpers in model/, and seeded randomness.
seriate_add_library(seriate_seeds model/seeded.cpp)
target_include_directories(seriate_seeds PUBLIC .)

# With those, the naive model of sessions and its schedules, which take long to compile.
seriate_add_library(seriate_models model/session_cases.cpp model/session_model.cpp model/session_schedule.cpp)
target_link_libraries(seriate_models PUBLIC seriate_seeds)
if(NOT MSVC)
  target_compile_options(seriate_models PRIVATE -UNDEBUG $<$<CONFIG:Release>:-O1>)
endif()

seriate_add_test(library_test time_test.cpp window_test.cpp)
