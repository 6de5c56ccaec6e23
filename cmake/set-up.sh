# shellcheck shell=bash
# What examples/run, tests/run, bench/run and .ci/run share: getting what the build needs, and building.
# Source it. It writes only to standard error.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=${SERIATE_BUILD_DIR:-$root/build}
cache_dir=${XDG_CACHE_HOME:-$HOME/.cache}/seriate
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

say() { echo "seriate: $*" >&2; }

on_debian_12() { grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release; }

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) == installed* ]]; }

# is_present PROGRAM|'<HEADER>'
is_present() {
  if [[ $1 == '<'* ]]; then
    printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | "${CXX:-c++}" -E -x c++ - &>/dev/null
  else
    command -v "$1" >/dev/null
  fi
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  if ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" </dev/null >&2; then
    say "this failed, and needs root: apt-get $*"
    return 1
  fi
}

# Old lists may still serve, so a mirror that is down is left for the next step to report.
update_lists() {
  [[ -n ${lists_are_fresh:-} ]] || apt_get update || true
  lists_are_fresh=yes
}

# need PACKAGE:PROGRAM|PACKAGE:'<HEADER>'...
# On Debian 12 it installs the packages that are missing, and never removes one. Elsewhere it lists what it can't find.
need() {
  local entry missing=()
  if on_debian_12; then
    for entry; do is_installed "${entry%%:*}" || missing+=("${entry%%:*}"); done
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    update_lists
    apt_get install -y --no-install-recommends --no-remove "${missing[@]}"
  else
    for entry; do
      is_present "${entry#*:}" || say "missing: ${entry#*:} (in Debian 12's ${entry%%:*})"
    done
  fi
}

# unpack NAME PACKAGE...
# Puts Debian packages' files under $cache_dir/NAME without installing them: they start no service and replace nothing.
unpack() {
  local name=$1 partial deb
  shift
  [[ -d $cache_dir/$name ]] && return
  say "unpacking $* into $cache_dir/$name"
  mkdir -p "$cache_dir"
  partial=$(mktemp -d "$cache_dir/partial.XXXXXX")
  download() { (cd "$partial" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@" </dev/null >&2); }
  download "$@" 2>/dev/null || { update_lists && download "$@"; } || { rm -r "$partial" && return 1; }
  for deb in "$partial"/*.deb; do dpkg-deb -x "$deb" "$partial/files"; done
  mv -T "$partial/files" "$cache_dir/$name"
  rm -r "$partial"
}

# CI must have conda-forge; a contributor's machine need not.
has_conda() { [[ -n ${CI:-} ]] || command -v micromamba >/dev/null; }

# conda_environment NAME PACKAGE...
# Puts conda-forge's newest builds under $cache_dir/NAME. Remove that folder to get newer ones.
conda_environment() {
  local prefix=$cache_dir/$1
  shift
  [[ -e $prefix/.complete ]] && return
  say "installing $* from conda-forge into $prefix"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" </dev/null >&2
  touch "$prefix/.complete"
}

# maven_jars NAME POM
# Puts the jars that POM depends on into a folder under $cache_dir, and prints its path. A changed POM gets a new folder.
maven_jars() {
  local folder
  folder=$cache_dir/$1-$(cksum <"$2" | cut -d ' ' -f 1)
  if [[ ! -e $folder/.complete ]]; then
    say "copying $1's jars from Maven Central into $folder"
    mvn --batch-mode --quiet --file "$2" -DoutputDirectory="$folder" \
      org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies </dev/null >&2 || return
    touch "$folder/.complete"
  fi
  echo "$folder"
}

set_up() {
  # The benchmarks need Boost 1.81. Installing it would remove Debian's default one, which other projects here may use.
  if on_debian_12 && is_installed libboost1.74-dev; then
    unpack boost-1.81 libboost1.81-dev libboost-serialization1.81-dev libboost-serialization1.81.0
    export CMAKE_PREFIX_PATH=$cache_dir/boost-1.81/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
    need libboost-serialization1.74-dev  # for the pkg-config test, which uses the system's Boost
  else
    need 'libboost1.81-dev:<boost/unordered/unordered_flat_map.hpp>' \
      'libboost-serialization1.81-dev:<boost/archive/binary_oarchive.hpp>'
  fi
  local curl=libcurl4-openssl-dev package
  for package in libcurl4-gnutls-dev libcurl4-nss-dev; do
    if is_installed "$package"; then curl=$package; fi
  done
  need g++:c++ cmake:cmake ninja-build:ninja pkgconf:pkg-config git:git \
    'libxxhash-dev:<xxhash.h>' 'libsimdjson-dev:<simdjson.h>' 'libcli11-dev:<CLI/CLI.hpp>' \
    'libcctz-dev:<cctz/time_zone.h>' 'libre2-dev:<re2/re2.h>' tzdata:zdump 'libfmt-dev:<fmt/format.h>' \
    'librdkafka-dev:<librdkafka/rdkafka.h>' "$curl:<curl/curl.h>" \
    'libgtest-dev:<gtest/gtest.h>' 'libgmock-dev:<gmock/gmock.h>' 'libbenchmark-dev:<benchmark/benchmark.h>' \
    'libcsv-dev:<csv.h>' 'libfccp-dev:<libfccp/csv.h>'
}

# The tests start a ClickHouse of their own. Installing Debian's package would start a second one, now and at each boot,
# so only its libraries are installed.
set_up_clickhouse() {
  PATH=$PATH:/usr/sbin
  command -v clickhouse-server >/dev/null && return
  need clickhouse-common:clickhouse-server
  on_debian_12 || return 0
  unpack clickhouse clickhouse-server
  PATH=$PATH:$cache_dir/clickhouse/usr/sbin
}

# configure [CMAKE_OPTION...]: the three commands share one build directory, so nothing is compiled twice.
configure() {
  if command -v ninja >/dev/null; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake -S "$root" -B "$build_dir" --log-level=WARNING -DSERIATE_UNITY_BUILD=ON \
    -DSERIATE_BUILD_TESTS=ON -DSERIATE_BUILD_BENCH=ON -DSERIATE_BUILD_EXAMPLES=ON "$@" </dev/null >&2
}

# build [TARGET...]
build() { cmake --build "$build_dir" --parallel "$jobs" --target "${@:-all}" </dev/null >&2; }
