if(NOT UNIX)
  return()
endif()

# exported.cpp comes first, so that the linker prefers its code to that of the files which know of checkpoints.
find_package(Threads REQUIRED)
set(around_the_world simulated_folder.cpp simulation_test.cpp folder_test.cpp restart_test.cpp types_test.cpp)
seriate_add_test(checkpoint_model_test exported.cpp world.cpp cost_test.cpp ${around_the_world})
target_link_libraries(checkpoint_model_test PRIVATE seriate::snapshot seriate_seeds Threads::Threads)

# Most of its time goes into compiling, and for these files into reading the same headers.
target_compile_options(checkpoint_model_test PRIVATE -O0)
set_target_properties(checkpoint_model_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${around_the_world} PROPERTIES UNITY_GROUP around_the_world)
