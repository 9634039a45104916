"""Distances between threads, and the quality of a clustering by them."""
