#!/bin/bash
# Record the power of every node: sbatch power.sbatch ./app input
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -eu
srun hpcsift power record -o "watts-$SLURM_JOB_ID" --sysfs "${SYSFS:-/sys}" -- "$@"
hpcsift power "watts-$SLURM_JOB_ID" -o "power-$SLURM_JOB_ID"
