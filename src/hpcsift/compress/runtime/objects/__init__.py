"""mpi4py's calls for pickled objects match any message, so they must be kept from showing a compressed one."""
