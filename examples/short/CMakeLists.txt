find_package(Threads REQUIRED)

foreach(example IN ITEMS as-of-join csv-sessions device-clocks event-loop hopping-windows
                         market-feed merge-sources own-policy parallel-map price-bars reshard
                         rtp-packets sample-traces shard-by-key time-outs upgrade-checkpoint)
  seriate_add_program(${example} ${example}.cpp)
  if(NOT MSVC)
    target_compile_options(${example} PRIVATE $<$<CONFIG:Release>:-O0>)  # They run for less time than they compile.
  endif()
endforeach()
target_link_libraries(csv-sessions PRIVATE seriate_input)
target_link_libraries(event-loop PRIVATE Threads::Threads)
target_link_libraries(parallel-map PRIVATE Threads::Threads)
target_link_libraries(price-bars PRIVATE seriate::snapshot)
target_link_libraries(reshard PRIVATE seriate::snapshot)
target_link_libraries(upgrade-checkpoint PRIVATE seriate::snapshot)
target_link_libraries(shard-by-key PRIVATE Threads::Threads)
