#!/bin/bash
# Record a program that `hpcsift numa cc` built, and learn a plan for this kind of node: sbatch numa.sbatch ./app input
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -eu
hpcsift numa record -o "pages-$SLURM_JOB_ID" -- "$@"
hpcsift numa "pages-$SLURM_JOB_ID" -o "numa-$SLURM_JOB_ID"
