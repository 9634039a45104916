"""Exchanging the halo cells of a block of a grid, in many ways."""
