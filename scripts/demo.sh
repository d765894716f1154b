#!/usr/bin/env bash
# Builds tilefuzz, seeds a bug in one of its own kernels, and lets a short campaign find it.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/build.sh

if [[ $(build/tilefuzz list) == *$'\nmma '*'runs here on cuda'* ]]; then
  campaign=(mma --fault k-tail-dropped)
else
  campaign=(mfma --fault scale-row-carry)
fi
command=(build/tilefuzz fuzz "${campaign[@]}" --seed 1 --time 2m --max-findings 1 --out build/demo)
printf '\n$ %s\n' "${command[*]}"
status=0
"${command[@]}" || status=$?
if ((status != 1)); then
  echo "The seeded bug should have been found, and tilefuzz exited with $status instead." >&2
  exit 1
fi
printf '\nThat finding is the seeded bug. To fuzz the kernels as they are: build/tilefuzz fuzz\n'
