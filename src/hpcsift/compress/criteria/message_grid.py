"""The paper's grid of messages and loads, and where on it any message falls."""

from typing import Any

import numpy as np

DTYPES: dict[str, np.dtype[Any]] = {
    "int": np.dtype("int32"),
    "float": np.dtype("float32"),
    "double": np.dtype("float64"),
    "char": np.dtype("int8"),
    "random": np.dtype("uint8"),
}
TYPES = tuple(DTYPES)
SIZES = (100_000, 500_000, 800_000, 1_500_000)
ZERO_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)
LOADS = tuple(step / 10 for step in range(11))


def type_of(dtype: np.dtype[Any]) -> str:
    """Plain bytes and structures count as random, since nothing is known of them."""
    if dtype.kind in "fc":
        # A complex value is two real ones.
        real_bytes = dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize
        return "float" if real_bytes <= 4 else "double"
    # Signed and unsigned integers, durations and dates.
    if dtype.kind in "iumM" and dtype.itemsize > 1:
        return "int"
    # Booleans, signed bytes and strings.
    if dtype.kind in "biSU":
        return "char"
    return "random"
