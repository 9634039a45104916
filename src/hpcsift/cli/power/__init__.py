"""`hpcsift power`."""
