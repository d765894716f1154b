#!/usr/bin/env bash
# Installs what the tests need, builds everything, and runs them. None needs a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

scripts/build.sh all
choose_clang
install_packages "llvm-$CLANG"
install_requirements tests/requirements.txt

export TILEFUZZ_CACHE="$PWD/build/test-cache"
build/tests/unit_tests
build/venv/bin/python -m pytest
