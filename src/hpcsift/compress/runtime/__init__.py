"""What runs inside a program's ranks. It loads numpy, mpi4py and the codecs, and nothing heavier."""
