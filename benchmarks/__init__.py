"""`make bench`: each kernel beside its peer, and rates over many trials."""
