"""One module for each format of memory trace."""
