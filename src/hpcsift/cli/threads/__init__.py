"""`hpcsift threads`."""
