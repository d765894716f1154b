#!/usr/bin/env bash
# Installs what the tests need, builds everything, and runs them. None needs a GPU.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/packages.sh

scripts/build.sh all
choose_clang
install_packages "llvm-$CLANG"
install_requirements tests/requirements.txt

# Kernels for NVIDIA need NVRTC, and no more of the CUDA toolkit.
if [[ $(build/tilefuzz doctor) =~ missing\ +NVRTC ]]; then
  build/venv/bin/pip install -q --disable-pip-version-check --upgrade --target build/nvrtc 'nvidia-cuda-nvrtc==13.0.*'
  export CUDA_PATH="$PWD/build/nvrtc/nvidia/cu13"
fi

export TILEFUZZ_CACHE="$PWD/build/test-cache"
build/venv/bin/python -m pytest -n "$(nproc)"
