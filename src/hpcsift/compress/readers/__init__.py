"""One module for each format of message data."""
