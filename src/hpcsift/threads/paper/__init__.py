"""The publication's threshold and clustering methods."""
