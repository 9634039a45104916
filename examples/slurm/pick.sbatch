#!/bin/bash
# Race two programs on the same nodes, in shuffled rounds: sbatch pick.sbatch ./eager ./packed
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -eu
hpcsift pick run --rounds 10 -o "pick-$SLURM_JOB_ID" "srun ${1@Q}" "srun ${2@Q}"
