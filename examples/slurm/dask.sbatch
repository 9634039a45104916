#!/bin/bash
# Run any analysis on the job's nodes: sbatch dask.sbatch threads run.prv -o out
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=00:30:00
set -eu
# The workers find the scheduler through this private folder, so it must be on a file system that all nodes see.
folder=$(mktemp -d "$PWD/dask-XXXXXX")
trap 'kill $(jobs -p); wait; rm -r "$folder"' EXIT

# Whoever can connect to a scheduler can run code as you, so only the holders of this key may.
openssl req -x509 -newkey rsa:2048 -nodes -days 7 -subj /CN=dask -keyout "$folder/key" -out "$folder/cert" 2>/dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True DASK_DISTRIBUTED__COMM__TLS__CA_FILE="$folder/cert"
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$folder/key" "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$folder/cert"
done

flags=(--scheduler-file "$folder/scheduler.json" --protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
dask scheduler "${flags[@]}" --port 0 2>>"dask-$SLURM_JOB_ID.log" &
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" dask worker "${flags[@]}" --nthreads "$SLURM_CPUS_PER_TASK" --memory-limit 0 \
    2>>"dask-$SLURM_JOB_ID.log" &

for _ in $(seq 60); do [ -s "$folder/scheduler.json" ] || sleep 1; done
hpcsift "$@" --scheduler "$folder/scheduler.json"
