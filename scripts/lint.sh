#!/usr/bin/env bash
# clang-format, clang-tidy and ruff over all the code, and mypy over the Python source. It needs a build.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

choose_clang
install_packages git "clang-format-$CLANG" "clang-tidy-$CLANG"
install_requirements scripts/lint-requirements.txt

git ls-files -z '*.cpp' '*.h' '*.hpp' '*.hip' '*.cu' '*.cuh' | xargs -0 "clang-format-$CLANG" --dry-run --Werror
build/venv/bin/ruff check
build/venv/bin/ruff format --check
build/venv/bin/mypy
"run-clang-tidy-$CLANG" -p build -quiet -j "$(nproc)" -hide-progress '([.]cpp|/unity_\w+[.]cxx)$'
