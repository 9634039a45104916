#!/bin/bash
# Record an MPI program's messages, and time the codecs on a node of its kind: sbatch compress.sbatch ./app input
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --time=00:30:00
set -eu
hpcsift compress record -o "messages-$SLURM_JOB_ID" -- srun "$@"
hpcsift compress "messages-$SLURM_JOB_ID" --link "${LINK:-10Gb/s}" -o "compress-$SLURM_JOB_ID"
