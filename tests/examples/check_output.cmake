# Runs COMMAND, and checks its status and that its standard output and error match OUTPUT and ERRORS whole.
if(NEEDS AND NOT EXISTS "${NEEDS}")
  message("Skipped: ${NEEDS} is absent")
  return()
endif()
execute_process(COMMAND ${COMMAND} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE errors)
if(NOT status STREQUAL STATUS OR NOT output MATCHES "^${OUTPUT}$" OR NOT errors MATCHES "^${ERRORS}$")
  message(FATAL_ERROR "Expected status ${STATUS} and\n${OUTPUT}${ERRORS}\nbut got status ${status} and\n${output}${errors}")
endif()
