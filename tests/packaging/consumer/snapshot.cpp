#include <seriate/snapshot.hpp>

#include <iostream>
#include <sstream>

int main() {
  std::stringstream stream;
  const int saved = 123;
  int loaded = 0;
  seriate::save(stream, saved);
  seriate::load(stream, loaded);
  std::cout << loaded;
}
