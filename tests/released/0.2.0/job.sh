#!/bin/sh
# Stands in for a training script: job.sh BATCH [GPUS [SLOWDOWN]].
# A step takes 10 ms for each sample on a GPU, but 40 ms at least, and 10 ms more for each GPU.
set -eu
batch=$1 gpus=${2:-1} slowdown=${3:-0}
if [ "$batch" -gt 1000 ]; then
    echo "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate $batch.00 MiB." >&2
    exit 1
fi
ms=$(((batch < 4 ? 40 : 10 * batch) + 10 * (gpus - 1) + slowdown))
for step in $(seq 20); do
    echo "{\"step\": $step, \"step_time_ms\": $ms, \"samples_per_gpu\": $batch, \"gpus\": $gpus}"
done
