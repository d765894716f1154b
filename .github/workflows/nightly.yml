name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v4
      - run: scripts/build.sh package
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: build/tilefuzz-*.tar.gz

  emulator:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        arch: [gfx90a, gfx942, gfx950, gfx1100, gfx1151, gfx1201, sm_80, sm_89, sm_90a, sm_100a, sm_103a, sm_120a]
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - name: Install the compilers
        shell: bash
        run: |
          source scripts/packages.sh
          choose_clang
          install_packages "clang-$CLANG" "clang-tools-$CLANG" "lld-$CLANG" zstd
          install_requirements tests/requirements.txt
          build/venv/bin/pip install -q --target build/nvrtc 'nvidia-cuda-nvrtc==13.0.*'
          echo "VIRTUAL_ENV=$PWD/build/venv" >> "$GITHUB_ENV"
          echo "CUDA_PATH=$PWD/build/nvrtc/nvidia/cu13" >> "$GITHUB_ENV"
      - uses: ./.github/actions/fuzz
        with:
          name: ${{ matrix.arch }}-${{ matrix.shard }}
          arguments: --device emu:${{ matrix.arch }} --shard ${{ matrix.shard }}/2

  libraries:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: ggml, arch: gfx942, get: get_hip6_headers; get_ggml }
          - { target: ggml, arch: gfx1100, get: get_hip6_headers; get_ggml }
          - { target: ggml, arch: gfx1201, get: get_hip6_headers; get_ggml }
          - { target: vllm, arch: gfx942, get: get_vllm }
          - { target: vllm, arch: sm_90a, get: get_vllm }
          - { target: aiter, arch: gfx942, get: get_vllm; get_aiter }
          - { target: aiter, arch: gfx950, get: get_vllm; get_aiter }
          - { target: aiter-asm, arch: gfx942, get: get_aiter }
    env:
      GGML_PATH: build/ggml
      HIP_PATH: build/hip6/triton/backends/amd
    steps:
      - uses: actions/checkout@v4
      - name: Install the compilers and the library
        shell: bash
        run: |
          source scripts/packages.sh
          source scripts/libraries.sh
          choose_clang
          install_packages "clang-$CLANG" "clang-tools-$CLANG" "lld-$CLANG" g++ zstd
          install_requirements tests/requirements.txt
          ${{ matrix.get }}
          echo "VIRTUAL_ENV=$PWD/build/venv" >> "$GITHUB_ENV"
      - uses: ./.github/actions/fuzz
        with:
          name: ${{ matrix.target }}-${{ matrix.arch }}
          arguments: ${{ matrix.target }} --device emu:${{ matrix.arch }}

  # Set the repository variable GPU_RUNNER to the label of a runner that has GPUs.
  gpu:
    needs: build
    if: vars.GPU_RUNNER != ''
    runs-on: ${{ vars.GPU_RUNNER }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/fuzz
        with:
          name: gpu
          arguments: --device ${{ vars.GPU_DEVICE || 'cuda:all' }}

  report:
    needs: [emulator, libraries, gpu]
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - run: |
          tar xf artifacts/package/*.tar.gz --strip-components 1
          bin/tilefuzz merge artifacts/out-* --out report
      - if: always()
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
