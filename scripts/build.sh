#!/usr/bin/env bash
# Installs what the build needs on Debian or Ubuntu, then builds build/tilefuzz.
#   scripts/build.sh [CMAKE_TARGET...]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

choose_clang
# clang-tools has clang-offload-bundler, without which clang cannot compile HIP host code.
install_packages cmake ninja-build g++ "clang-$CLANG" "clang-tools-$CLANG" "lld-$CLANG" "libclang-rt-$CLANG-dev" \
  libeigen3-dev libfmt-dev libcli11-dev nlohmann-json3-dev libxxhash-dev catch2
# Later releases moved Catch2's headers to a package of their own.
if has_package libcatch2-dev; then install_packages libcatch2-dev; fi

if [[ ! -f build/build.ninja && ! -f build/Makefile ]]; then
  cmake -B build -G Ninja -DCMAKE_CXX_COMPILER="clang++-$CLANG" -DTILEFUZZ_WERROR="${CI:-OFF}"
fi
cmake --build build --parallel "$(nproc)" --target "${@:-tilefuzz}"
