# check_example(name program [ARGS ...] [STATUS n] [OUTPUT regex...] [ERRORS regex...] [NEEDS file]): a regex a line.
function(check_example name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "STATUS;NEEDS" "ARGS;OUTPUT;ERRORS")
  if(NOT DEFINED arg_STATUS)
    set(arg_STATUS 0)
  endif()
  foreach(stream IN ITEMS OUTPUT ERRORS)
    list(TRANSFORM arg_${stream} APPEND "\n")
    list(JOIN arg_${stream} "" ${stream})
  endforeach()
  add_test(NAME examples.${name}
           COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=$<TARGET_FILE:${program}>;${arg_ARGS}" "-DSTATUS=${arg_STATUS}"
                   "-DOUTPUT=${OUTPUT}" "-DERRORS=${ERRORS}" "-DNEEDS=${arg_NEEDS}" -P check_output.cmake
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(examples.${name} PROPERTIES LABELS examples TIMEOUT 600 SKIP_REGULAR_EXPRESSION "^Skipped: ")
endfunction()

# A replay trails each of the three feeds by up to three rounds of 32 events.
check_example(merge_sources merge-sources OUTPUT "22000 readings, of which at most [12]?[0-9][0-9] waited at a time")
check_example(device_clocks device-clocks OUTPUT "400120 readings came out in order, and 0 are still waiting")
check_example(event_loop event-loop OUTPUT "u1: home basket checkout")
check_example(market_feed market-feed
              OUTPUT "open" "bid 10" "ask 12" ".please resend 4 to 4." ".please resend 7 to 7." "bid 11" "trade 11"
                     "ask 13" "close")
check_example(rtp_packets rtp-packets
              OUTPUT "play 65534" "play 65535" "play 0" "conceal 1 from 1" "play 2" "play 3" "play 4" "play 5" "drop 1"
                     "new stream" "play 40000" "play 40001" "play 40002" "play 40003")
foreach(job RANGE 999)
  list(APPEND squares "${job} squared is [^ ]+")
endforeach()
check_example(parallel_map parallel-map OUTPUT ${squares})
check_example(price_bars price-bars OUTPUT "300 bars after [1-9][0-9]* kills, as without")
check_example(upgrade_checkpoint upgrade-checkpoint
              OUTPUT "upgraded" "start 1: unknown basket" "start 2: unknown basket checkout")
check_example(hopping_windows hopping-windows OUTPUT "128 windows, and 0 wrong")
check_example(as_of_join as-of-join OUTPUT "no quote" "99" "101" "101")
check_example(time_outs time-outs
              OUTPUT "request 1 was answered after 4 s" "request 2 had no answer within 30 s" "request 2 was answered too late")
check_example(own_policy own-policy
              OUTPUT "v1 .checkout or midnight.: basket checkout" "v1 .inactivity.: receipt" "v1 .checkout or midnight.: home shoes"
                     "v1 .inactivity.: boots")
check_example(sample_traces sample-traces
              OUTPUT "kept 301 spans of 10000 traces"
                     "[1-9][0-9][0-9][0-9] traces were decided early, to hold at most 99[0-9][0-9][0-9][0-9] bytes")
check_example(shard_by_key shard-by-key OUTPUT "sessions by shard, before any flush: 10000 5000")

check_example(csv_sessions.cuts_and_names_bad_lines csv-sessions ARGS visits.csv time key 10s
              OUTPUT "key,events,duration" "\"a,b\",3,12.5 s" "\"a,b\",1,0 s"
              ERRORS "visits.csv:5: .*soon.*" "2 sessions of 4 events, 0 late")
check_example(csv_sessions.names_a_missing_column csv-sessions ARGS visits.csv time client 10s STATUS 2
              OUTPUT "key,events,duration" ERRORS "csv-sessions: .*client.*")

cmake_path(SET trace NORMALIZE "${PROJECT_SOURCE_DIR}/../shared/traces/zeek-dns.csv")
function(check_zeek_trace name sessions)
  check_example(csv_sessions.zeek_${name} csv-sessions ARGS "${trace}" ts client ${ARGN} NEEDS "${trace}"
                OUTPUT "key,events,duration" ".*" ERRORS "${sessions} sessions of 53615 events, 0 late")
endfunction()
check_zeek_trace(1s 4542 1s)
check_zeek_trace(30s 516 30s)
check_zeek_trace(3min 106 3min)
# No event of the trace is more than 671 s behind.
check_zeek_trace(streamed 4542 1s 671s)
