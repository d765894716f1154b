# Copy this to .github/workflows/, and change the three values under `env`.
name: tilefuzz

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  # The runner must have tilefuzz on its PATH: unpack its package there, or add a step that does.
  TARGET: tests/fuzz/my_gemm.py
  DEVICE: auto
  # Start it as {"format": 1, "known": []}. To accept a night's findings, replace it with that report's known.json.
  KNOWN: tests/fuzz/known.json

jobs:
  fuzz:
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: tilefuzz-corpus
          key: tilefuzz-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tilefuzz-${{ matrix.shard }}-
      - run: >
          tilefuzz fuzz "$TARGET" --device "$DEVICE" --time 30m --known "$KNOWN" --corpus tilefuzz-corpus
          --shard ${{ matrix.shard }}/${{ strategy.job-total }} --out out
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: tilefuzz-corpus
          key: tilefuzz-${{ matrix.shard }}-${{ github.run_id }}-${{ github.run_attempt }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: out

  report:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: [self-hosted, linux]
    steps:
      - run: rm -rf shards report
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - run: tilefuzz merge shards --out report
      - if: always()
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
