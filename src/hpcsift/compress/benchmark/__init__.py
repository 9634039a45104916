"""Timing the codecs over the grid of the paper, and the link between two ranks."""
