# Each folder with a CMakeLists.txt holds one benchmark program.
file(GLOB benchmark_lists CONFIGURE_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/*/CMakeLists.txt")
foreach(list_file IN LISTS benchmark_lists)
  get_filename_component(folder "${list_file}" DIRECTORY)
  add_subdirectory("${folder}")
endforeach()
