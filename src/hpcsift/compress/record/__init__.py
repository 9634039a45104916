"""Recording the messages of an unmodified MPI program, and reading the recording."""
