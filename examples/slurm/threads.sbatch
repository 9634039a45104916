#!/bin/bash
# Count each processor's events while a threaded program runs: sbatch threads.sbatch ./app input
# The threads are pinned, so a processor stands for a thread. perf needs kernel.perf_event_paranoid at 0 or below.
#SBATCH --nodes=1
#SBATCH --exclusive
#SBATCH --time=00:30:00
set -eu
export OMP_PROC_BIND=close OMP_PLACES=threads
perf stat -a -A -I 100 -x, -e "${EVENTS:-instructions,cycles}" -o "counters-$SLURM_JOB_ID.csv" -- "$@"
hpcsift threads "counters-$SLURM_JOB_ID.csv" -o "threads-$SLURM_JOB_ID"
