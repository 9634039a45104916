"""`hpcsift compress`."""
