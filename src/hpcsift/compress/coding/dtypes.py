"""A dtype as JSON: numpy's own description where that gives it back, and else its fields with their offsets."""

import warnings
from typing import Any

import numpy as np


def described(dtype: np.dtype[Any]) -> Any:
    if dtype.subdtype:
        return {"items": described(dtype.base), "shape": dtype.shape}
    if dtype.names is None or dtype.fields is None:
        return dtype.str
    if _has_a_faithful_list(dtype):
        return dtype.descr
    fields: list[Any] = [dtype.fields[name] for name in dtype.names]
    return {
        "base": dtype.str,
        "names": dtype.names,
        "formats": [described(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "titles": [field[2] if len(field) > 2 else None for field in fields],
    }


def _has_a_faithful_list(dtype: np.dtype[Any]) -> bool:
    """Fields that overlap or are out of order have none, as in `table[["y", "x"]]`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            listed = np.lib.format.dtype_to_descr(dtype)
        back = np.lib.format.descr_to_dtype(listed)
    except ValueError:
        return False
    return bool(listed == dtype.descr and back == dtype and back.names == dtype.names)


def dtype_of(description: Any) -> np.dtype[Any]:
    if not isinstance(description, dict):
        return np.lib.format.descr_to_dtype(_with_tuples(description))
    if "items" in description:
        return np.dtype((dtype_of(description["items"]), tuple(description["shape"])))
    base = np.dtype(description["base"])
    fields: Any = {key: description[key] for key in ("names", "offsets", "titles")}
    fields |= {"formats": [dtype_of(one) for one in description["formats"]], "itemsize": base.itemsize}
    return np.dtype(fields if base.kind == "V" else (base, fields))


def _with_tuples(description: Any) -> Any:
    """JSON has no tuples, and numpy's description of a structure needs them."""
    if isinstance(description, str):
        return description
    return [
        (name if isinstance(name, str) else tuple(name), _with_tuples(kind), *map(tuple, shape))
        for name, kind, *shape in description
    ]
