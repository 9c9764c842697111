#!/usr/bin/env bash
# Trains on every host of a TPU slice: examples/tpu_pod.sh NAME ZONE SHARED
# Each host needs the package with its `tpu` extra, and SHARED mounted with the data in SHARED/data.

gcloud compute tpus tpu-vm ssh "$1" --zone="$2" --worker=all --command="
guided-sr train --distributed --config hybrid_base --workdir '$3/runs/hybrid' \
    --config.data.root='$3/data' --config.batch_size=128 --config.data.workers=16
"
