# Install rules and CPack archives. Every installed file finds the others by relative paths, so a prefix can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/seriate")
set(pkgconfig_dir "${CMAKE_INSTALL_DATADIR}/pkgconfig")

install(DIRECTORY include/seriate DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" COMPONENT seriate_library)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/seriate" COMPONENT seriate_library)

install(TARGETS seriate EXPORT seriate-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT seriate-targets NAMESPACE seriate:: DESTINATION "${package_dir}" COMPONENT seriate_library)
# Before 1.0, a minor release may change the API.
write_basic_package_version_file(seriate-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)
install(FILES cmake/seriate-config.cmake cmake/seriate-dependencies.cmake
              "${PROJECT_BINARY_DIR}/seriate-config-version.cmake"
        DESTINATION "${package_dir}" COMPONENT seriate_library)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig"
           OUTPUT_VARIABLE pkgconfig_to_include)
foreach(module seriate seriate-snapshot)
  configure_file(cmake/${module}.pc.in ${module}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${module}.pc" DESTINATION "${pkgconfig_dir}" COMPONENT seriate_library)
endforeach()

foreach(program validate-connections compare-policies)
  if(TARGET ${program})
    # Libraries from outside the system's folders must still be found once the program is installed.
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program} COMPONENT seriate_programs)
    install(DIRECTORY examples/common/logs DESTINATION "${CMAKE_INSTALL_DATADIR}/seriate" COMPONENT seriate_programs)
  endif()
endforeach()

if(TARGET seriate_compare)
  install(DIRECTORY bench/compare-policies/include/seriate DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}"
          COMPONENT seriate_programs)
  install(TARGETS seriate_compare seriate_input seriate_html EXPORT seriate-compare-targets COMPONENT seriate_programs)
  install(EXPORT seriate-compare-targets NAMESPACE seriate:: DESTINATION "${package_dir}" COMPONENT seriate_programs)
endif()

# Packaging is the top project's business.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_VERBATIM_VARIABLES ON)
  string(REGEX REPLACE "[][+.*?^$()|]" "\\\\\\0" source_pattern "${PROJECT_SOURCE_DIR}")
  set(CPACK_SOURCE_IGNORE_FILES "^${source_pattern}/(\\.git/|\\.cache/|build)" "/_CPack_Packages/")
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  include(CPack)
endif()
