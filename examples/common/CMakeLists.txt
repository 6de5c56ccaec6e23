seriate_find_reader_libraries()
find_path(SERIATE_CCTZ_INCLUDE_DIR cctz/time_zone.h REQUIRED)
find_library(SERIATE_CCTZ_LIBRARY cctz REQUIRED)
find_path(SERIATE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(SERIATE_XXHASH_LIBRARY xxhash REQUIRED)

# The presets of --logs are put into the programs, which then work from anywhere. The files are installed to be copied.
foreach(name IN ITEMS openwrt meraki)
  file(READ logs/${name}.flags flags)
  string(APPEND presets "{\"${name}\", R\"flags(${flags})flags\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS logs/${name}.flags)
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "@presets@" @ONLY)

seriate_add_library(seriate_input
  input/calendar_time.cpp input/csv_parser.cpp input/duration.cpp input/file.cpp input/json_parser.cpp input/layout.cpp
  input/line_source.cpp input/message_parser.cpp input/pattern_parser.cpp input/picked_fields.cpp
  input/reader.cpp input/rotation.cpp input/text.cpp input/time_parser.cpp)
target_include_directories(seriate_input PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>" PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(seriate_input SYSTEM PRIVATE "${SERIATE_CCTZ_INCLUDE_DIR}" "${SERIATE_XXHASH_INCLUDE_DIR}")
target_link_libraries(seriate_input PUBLIC re2::re2
  PRIVATE fmt::fmt simdjson::simdjson "${SERIATE_CCTZ_LIBRARY}" "${SERIATE_XXHASH_LIBRARY}")

seriate_add_library(seriate_html html/format.cpp html/page.cpp)
target_include_directories(seriate_html PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>")
target_link_libraries(seriate_html PRIVATE fmt::fmt)

seriate_add_subdirectories()
