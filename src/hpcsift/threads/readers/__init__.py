"""One module for each format that holds counters per thread."""
