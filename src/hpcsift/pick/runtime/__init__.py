"""What runs inside a program. It needs only numpy, and mpi4py for ranks."""
