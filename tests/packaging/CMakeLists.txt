# Each way of getting seriate into another project, tried by a small project that is built outside the checkout and run.

set(ways add_subdirectory fetch_content parent_install missing_dependencies boost_folder)
if(SERIATE_INSTALL)
  list(APPEND ways find_package pkg_config cpack)
  if(TARGET validate-connections AND TARGET compare-policies)
    list(APPEND ways installed_programs)
  endif()
endif()

foreach(way IN LISTS ways)
  add_test(NAME packaging.${way}
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/try" ${way} "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
  set_tests_properties(packaging.${way} PROPERTIES LABELS packaging ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}"
                                                   RESOURCE_LOCK install_manifest)
endforeach()
