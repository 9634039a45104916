"""`hpcsift pick`."""
