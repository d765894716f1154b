#!/usr/bin/env bash
# A campaign as a Slurm job array, and then one report. It exits as `tilefuzz merge` does.
#   SBATCH_GRES=gpu:1 SBATCH_TIMELIMIT=40 examples/slurm.sh SHARDS OUT [ARGUMENT of tilefuzz fuzz]...
# The nodes must share OUT, and have tilefuzz on PATH. CPUS is each shard's number of cores.
set -euo pipefail
shards=$1 out=$2
shift 2
if [[ -e $out/shards ]]; then
  echo "$out holds an earlier run, whose shards could stand in for lost ones. Choose another folder." >&2
  exit 2
fi
mkdir -p "$out/shards"

# SIGTERM, sent shortly before the time limit, ends a campaign with its report. A shard that fails shows in the merge.
sbatch --wait --job-name tilefuzz --array "1-$shards" --cpus-per-task "${CPUS:-8}" --signal B:TERM@30 \
  --output "$out/shards/%a.log" /dev/stdin "$shards" "$out" "$@" <<'JOB' || true
#!/bin/sh
shards=$1 out=$2
shift 2
exec tilefuzz fuzz "$@" --jobs "$SLURM_CPUS_PER_TASK" --shard "$SLURM_ARRAY_TASK_ID/$shards" \
  --out "$out/shards/$SLURM_ARRAY_TASK_ID"
JOB
exec tilefuzz merge "$out/shards" --out "$out"
