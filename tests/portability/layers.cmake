# cmake -P layers.cmake: checks that each folder of detail/ includes only those before it in this list, whether directly
# or through a public header.
cmake_minimum_required(VERSION 3.21)
set(layers support memory sort timers reorder rule events keys sessions fold sequence time facade snapshot
           checkpoint)

cmake_path(SET library NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../include/seriate")

# Reports what `header` includes from above `layer`. `way` is the chain of includes that led to it.
function(check header layer way)
  list(FIND layers ${layer} own_height)
  file(STRINGS "${library}/${header}" includes REGEX "^#include <seriate/")
  list(TRANSFORM includes REPLACE "^#include <seriate/([^>]*)>.*" "\\1")
  foreach(included IN LISTS includes)
    if(NOT included MATCHES "^detail/([^/]*)/")
      check(${included} ${layer} "${way} -> ${included}")
      continue()
    endif()
    list(FIND layers ${CMAKE_MATCH_1} height)
    if(height GREATER own_height)
      message(SEND_ERROR "${way} -> ${included}: ${CMAKE_MATCH_1} is above ${layer}")
    endif()
  endforeach()
endfunction()

file(GLOB_RECURSE headers RELATIVE "${library}" "${library}/detail/*")
foreach(header IN LISTS headers)
  if(header MATCHES "^detail/([^/]*)/" AND CMAKE_MATCH_1 IN_LIST layers)
    check(${header} ${CMAKE_MATCH_1} ${header})
  else()
    message(SEND_ERROR "${header} is in no folder that ${CMAKE_CURRENT_LIST_FILE} lists")
  endif()
endforeach()
