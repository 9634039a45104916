"""One module for each format of power log."""
