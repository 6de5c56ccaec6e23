# The naive models and their random schedules. The snapshot tests use them too.
seriate_add_library(seriate_models model/seeded.cpp model/session_cases.cpp model/session_model.cpp
                    model/session_schedule.cpp)
target_include_directories(seriate_models PUBLIC .)
if(NOT MSVC)
  target_compile_options(seriate_models PRIVATE -UNDEBUG $<$<CONFIG:Release>:-O1>)
endif()

seriate_add_test(library_test time_test.cpp)
