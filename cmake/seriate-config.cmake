# find_package(seriate CONFIG [COMPONENTS snapshot compare])
# Gives seriate::seriate, and seriate::snapshot where its dependencies are found. Naming the component requires them.

include("${CMAKE_CURRENT_LIST_DIR}/seriate-dependencies.cmake")

seriate_find_boost()
if(NOT TARGET Boost::headers)
  set(seriate_FOUND FALSE)
  set(seriate_NOT_FOUND_MESSAGE "${seriate_needs}")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/seriate-targets.cmake")
seriate_add_snapshot_target()
if("compare" IN_LIST seriate_FIND_COMPONENTS AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/seriate-compare-targets.cmake")
  seriate_find_reader_libraries()
  include("${CMAKE_CURRENT_LIST_DIR}/seriate-compare-targets.cmake")
endif()

foreach(seriate_component IN LISTS seriate_FIND_COMPONENTS)
  if(TARGET seriate::${seriate_component})
    set(seriate_${seriate_component}_FOUND TRUE)
  elseif(seriate_FIND_REQUIRED_${seriate_component})
    set(seriate_FOUND FALSE)
    set(seriate_NOT_FOUND_MESSAGE "There is no seriate::${seriate_component}. ${seriate_${seriate_component}_needs}")
  endif()
endforeach()
