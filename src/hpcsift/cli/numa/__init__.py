"""`hpcsift numa`."""
