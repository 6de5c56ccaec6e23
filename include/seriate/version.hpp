// The library's version. CMake and the Conan recipe read it from here.
#pragma once

#define SERIATE_VERSION_MAJOR 0
#define SERIATE_VERSION_MINOR 3
#define SERIATE_VERSION_PATCH 0

/// In the form of BOOST_VERSION: 1.2.3 is 100203.
#define SERIATE_VERSION (SERIATE_VERSION_MAJOR * 100000 + SERIATE_VERSION_MINOR * 100 + SERIATE_VERSION_PATCH)
