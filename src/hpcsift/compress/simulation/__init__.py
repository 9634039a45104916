"""A workload on a modelled cluster, with and without compression."""
