name: fuzz
description: One campaign of the nightly run, with its corpus kept between nights.

inputs:
  name:
    description: Names its corpus and its results.
    required: true
  arguments:
    description: For tilefuzz fuzz.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v4
      with:
        name: package
        path: package
    - uses: actions/cache/restore@v4
      with:
        path: nightly-corpus
        key: corpus-${{ inputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: corpus-${{ inputs.name }}-
    - shell: bash
      run: |
        tar xf package/*.tar.gz -C package --strip-components 1
        # The seeded faults' cases record findings too, and must excuse nothing.
        known=()
        for library in corpus/{aiter,aiter-asm,cublaslt,cutlass,ggml,jax,torch,triton,vllm}; do [[ -d $library ]] && known+=(--known "$library"); done
        package/bin/tilefuzz fuzz ${{ inputs.arguments }} --time 30m --corpus nightly-corpus "${known[@]}" --out out
    - if: always()
      uses: actions/cache/save@v4
      with:
        path: nightly-corpus
        key: corpus-${{ inputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: out-${{ inputs.name }}
        path: out
