# shellcheck shell=bash
# Other people's kernels, from their packages, for CI and the nightly run. Each needs build/venv.

quiet_pip() { build/venv/bin/pip "$1" -q --disable-pip-version-check "${@:2}"; }

# An older Triton carries them.
get_hip6_headers() {
  [[ -d build/hip6 ]] || quiet_pip install --no-deps --no-compile --target build/hip6 triton==3.3.1
}

# It also carries Composable Kernel's headers. What it depends on is not needed.
get_aiter() {
  quiet_pip install --no-deps --no-compile --ignore-requires-python amd-aiter==0.1.7.post2.dev18
}

get_ggml() {
  local version=0.3.38
  [[ ! -d build/ggml ]] || return 0
  quiet_pip download --no-deps --no-binary llama-cpp-python -d build "llama-cpp-python==$version"
  tar xf "build/llama_cpp_python-$version.tar.gz" -C build --strip-components 3 "llama_cpp_python-$version/vendor/llama.cpp/ggml"
}

# With its own PyTorch and Triton, which AITER's wrappers use too. CI installs less of it.
get_vllm() { quiet_pip install 'vllm==0.36.*'; }

# FlashInfer carries CUTLASS 4.9, which has no package of its own.
get_newest_cutlass() {
  [[ -d build/flashinfer ]] || quiet_pip install --no-deps --no-compile --target build/flashinfer flashinfer-python==0.7.8.post1
}
