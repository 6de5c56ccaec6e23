// A libFuzzer target for `load`; the script `fuzz` runs it. The input is tried as a whole snapshot, and as the body of
// one whose checksums hold. Whatever loads must also run and save.
#include "fuzz_loader.hpp"

#include <cstdlib>
#include <string>

#include <seriate/snapshot/error.hpp>

#include "envelope.hpp"
#include "sample.hpp"

namespace {

void try_to_load(const std::string& snapshot) {
  sample::state target;
  try {
    target.load(snapshot);
  } catch (const seriate::snapshot_error&) {
    static const std::string untouched = sample::state().saved();
    if (target.saved() != untouched) std::abort();
    return;
  }
  sample::state again;
  again.load(target.saved());
  if (again.play_out() != target.play_out()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const std::string preamble = envelope::contents::of(sample::state().saved()).preamble;
  const std::string input(reinterpret_cast<const char*>(data), size);
  try_to_load(input);
  try_to_load(envelope::contents{preamble, input}.sealed(1 + size % 500));
  return 0;
}
