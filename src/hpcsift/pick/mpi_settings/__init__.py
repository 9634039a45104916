"""`pick mpi`: racing the MPI library's own settings on an unmodified program."""
