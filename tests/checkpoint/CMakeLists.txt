if(NOT UNIX)
  return()
endif()

find_package(Threads REQUIRED)
seriate_add_test(checkpoint_test world.cpp simulated_folder.cpp simulation_test.cpp)
target_link_libraries(checkpoint_test PRIVATE seriate::snapshot seriate_models Threads::Threads)
target_compile_options(checkpoint_test PRIVATE -O0)
