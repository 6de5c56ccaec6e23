# For a build for another processor, for which no Boost library is at hand: gives it Boost's headers from BOOST_HEADERS,
# and a stand-in for Boost.Serialization, so that the tests that don't need it can be configured.
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE "${BOOST_HEADERS}")
add_library(Boost::serialization INTERFACE IMPORTED)
