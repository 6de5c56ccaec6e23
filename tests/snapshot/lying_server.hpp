// Stands in for the C library's `link` and `rename`, to behave as they may on NFS: the server does what was asked, its
// answer is lost, and the repeated request fails. Include it in one file of a program.
#pragma once

#ifdef __GLIBC__
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

namespace lying_server {

/// Unless it is 0, the next call that succeeds reports this error.
inline int next_error = 0;

inline int answer(int result) {
  if (result != 0 || next_error == 0) return result;
  errno = std::exchange(next_error, 0);
  return -1;
}

}  // namespace lying_server

// NOLINTBEGIN(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
int link(const char* from, const char* to) noexcept {
  return lying_server::answer(linkat(AT_FDCWD, from, AT_FDCWD, to, 0));
}

int rename(const char* from, const char* to) noexcept {
  return lying_server::answer(renameat(AT_FDCWD, from, AT_FDCWD, to));
}
// NOLINTEND(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
#endif
