# shellcheck shell=bash
# Sourced by every script: the checkout's root, the tools on PATH, and the build.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=$root/.tools
export PATH=$tools/bin:$PATH

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

configure() {
  [[ -f $root/build/build.ninja ]] || cmake -S "$root" --preset default
}

# build TARGET...
build() {
  configure
  cmake --build "$root/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}
