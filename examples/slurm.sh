#!/usr/bin/env bash
# Trains on two nodes of four GPUs, with a process for each GPU: sbatch examples/slurm.sh DATA
# The folder that it is submitted from must be one that every node sees.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=6
#SBATCH --time=04:00:00
# Two minutes before the limit, the run saves a checkpoint. Submit it again to go on.
#SBATCH --signal=TERM@120

srun guided-sr train --distributed --config hybrid_base --config.data.root="$1" \
    --config.batch_size=64 --config.data.workers=4 --config.precision=bfloat16
