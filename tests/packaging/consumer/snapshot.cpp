#include <seriate/snapshot.hpp>
#include <seriate/version.hpp>

#include <iostream>
#include <sstream>

#ifdef PACKAGED_VERSION
constexpr int packaged[]{PACKAGED_VERSION};
static_assert(SERIATE_VERSION == packaged[0] * 100000 + packaged[1] * 100 + packaged[2]);
#endif

int main() {
  std::stringstream stream;
  const int saved = 123;
  int loaded = 0;
  seriate::save(stream, saved);
  seriate::load(stream, loaded);
  std::cout << loaded;
}
