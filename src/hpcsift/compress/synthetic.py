"""Generated messages, of which it is known whether they shrink."""

import numpy as np

from hpcsift.core.arrays import Array

INCOMPRESSIBLE = "random_bytes"


def messages(rng: np.random.Generator, side: int = 360) -> dict[str, Array]:
    """A mesh's connectivity, a field that is zero over half of its domain, a smooth field, and random bytes."""
    vertices = np.arange(side * side, dtype=np.int32).reshape(side, side)
    first_corners = vertices[:-1, :-1].ravel()
    corner_offsets = np.array([0, 1, side + 1, side], np.int32)

    angles = np.linspace(0, 2 * np.pi, side)
    x, y = np.meshgrid(angles, angles)
    wave = np.sin(x) * np.cos(y / 2) + 0.002 * rng.standard_normal(x.shape)
    return {
        "mesh_cells": first_corners[:, None] + corner_offsets,
        "ice_cover": np.maximum(wave, 0),
        "temperature": (285 + 15 * wave).astype(np.float32),
        INCOMPRESSIBLE: rng.integers(0, 256, 8 * side * side, dtype=np.uint8),
    }
