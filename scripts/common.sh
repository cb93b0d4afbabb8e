# shellcheck shell=bash
# Shared by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "$*" >&2
  exit 1
}

# install_packages LIST...: installs what is missing of scripts/packages/LIST.txt.
install_packages() {
  local list package needed=() missing=() as_root=()
  for list in "$@"; do mapfile -t -O "${#needed[@]}" needed <"$root/scripts/packages/$list.txt"; done
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. sonde needs its equivalents of these Debian packages: ${needed[*]}" >&2
    return
  fi
  local installed
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "${needed[@]}" 2>/dev/null || true)
  for package in "${needed[@]}"; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "There is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  echo "Installing ${as_root[0]:+with sudo }through apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists at hand." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" \
    </dev/null >&2
}

# configure FOLDER [CMAKE_OPTION...]: a new folder gets Ninja, and clang 19 unless CC and CXX name other compilers.
configure() {
  local folder=$1
  shift
  if [[ -f $folder/CMakeCache.txt ]]; then
    cmake -S "$root" -B "$folder" "$@" >/dev/null
  else
    CC=${CC:-$(command -v clang-19 || true)} CXX=${CXX:-$(command -v clang++-19 || true)} \
      cmake -S "$root" -B "$folder" -G Ninja "$@" >/dev/null
  fi
}

# Builds build/sonde and the library. Standard output stays free for the program.
build_sonde() {
  install_packages build
  [[ -f $root/build/build.ninja ]] || configure "$root/build"
  if [[ ! -x $root/build/sonde ]]; then
    cmake --build "$root/build" --target sonde sonde_api --parallel "$(nproc)" >&2
    return
  fi
  local log
  log=$(cmake --build "$root/build" --target sonde sonde_api --parallel "$(nproc)") || fail "$log"
}

# build_sanitized TARGET...: in the folder that the sanitized tests and the fuzzers share.
build_sanitized() {
  install_packages build test fuzz
  grep -qs SONDE_SANITIZE:BOOL=ON "$root/build/sanitize/CMakeCache.txt" || rm -rf "$root/build/sanitize"
  CC=clang-19 CXX=clang++-19 configure "$root/build/sanitize" -DSONDE_TESTS=ON -DSONDE_SANITIZE=ON
  cmake --build "$root/build/sanitize" --parallel "$(nproc)" --target "$@"
}
