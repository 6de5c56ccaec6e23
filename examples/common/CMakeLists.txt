find_package(simdjson CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_path(SERIATE_CCTZ_INCLUDE_DIR cctz/time_zone.h REQUIRED)
find_library(SERIATE_CCTZ_LIBRARY cctz REQUIRED)
find_path(SERIATE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(SERIATE_XXHASH_LIBRARY xxhash REQUIRED)

seriate_add_library(seriate_input
  input/calendar_time.cpp input/csv_parser.cpp input/duration.cpp input/file.cpp input/json_parser.cpp input/json_shapes.cpp
  input/layout.cpp input/line_source.cpp input/message_parser.cpp input/picked_fields.cpp input/reader.cpp input/rotation.cpp
  input/text.cpp input/time_parser.cpp input/unix_time.cpp)
target_include_directories(seriate_input PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(seriate_input SYSTEM PRIVATE "${SERIATE_CCTZ_INCLUDE_DIR}" "${SERIATE_XXHASH_INCLUDE_DIR}")
target_link_libraries(seriate_input PRIVATE fmt::fmt simdjson::simdjson "${SERIATE_CCTZ_LIBRARY}" "${SERIATE_XXHASH_LIBRARY}")

seriate_add_library(seriate_html html/chart.cpp html/format.cpp html/page.cpp)
target_include_directories(seriate_html PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(seriate_html PRIVATE fmt::fmt)

seriate_add_subdirectories()
