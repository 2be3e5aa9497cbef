#!/bin/bash
# One Spacemesh data set from a Slurm job array: each task writes its own range of files.
#
#   export DATA=/shared/post NODE_ID=... ATX_ID=... UNITS=4
#   job=$(sbatch --parsable --array=1-8 --gpus=1 examples/post_init.sbatch)
#   sbatch --dependency=afterok:$job examples/post_init.sbatch
#
# The second job, which is not an array, merges the parts into $DATA/all and checks them. A task that
# is requeued goes on where it stopped; to rerun only some, set SHARDS to the size of the first array.
# SETTINGS holds any further flags of `lunacl post init`, and N is scrypt's.
#SBATCH --job-name=lunacl-post
#SBATCH --requeue
set -euo pipefail

read -ra settings <<<"${SETTINGS:-}"
set -- --node-id "$NODE_ID" --commitment-atx-id "$ATX_ID" --num-units "$UNITS" -n "${N:-8192}" "${settings[@]}"

if [ -n "${SLURM_ARRAY_TASK_ID:-}" ]; then
  lunacl post init --dir "$DATA/part-$SLURM_ARRAY_TASK_ID" \
    --shard "$SLURM_ARRAY_TASK_ID/${SHARDS:-$SLURM_ARRAY_TASK_COUNT}" "$@"
else
  lunacl post merge --dir "$DATA/all" "$DATA"/part-*
  lunacl post init --dir "$DATA/all" "$@" # has work only if no part found a nonce
  lunacl post verify --dir "$DATA/all" -n "${N:-8192}" --fraction 0.001
fi
