"""Starting a user's program as it would start without us, and keeping what it did."""
