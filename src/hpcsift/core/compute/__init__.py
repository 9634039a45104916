"""Compiled kernels, workers and progress."""
