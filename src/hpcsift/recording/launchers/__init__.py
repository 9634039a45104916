"""The programs that start a job's ranks: Slurm, Open MPI, MPICH, Intel MPI, MVAPICH, PALS and Flux."""
