"""Sampling a host's power sensors. Only the standard library is loaded, and pynvml."""
