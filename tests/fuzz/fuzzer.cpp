#include <cstddef>
#include <cstdint>

#include "properties.hpp"

#ifndef SERIATE_FUZZ_CHECK
#define SERIATE_FUZZ_CHECK check_reader
#endif

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  input::testing::SERIATE_FUZZ_CHECK({reinterpret_cast<const char*>(data), size});
  return 0;
}
