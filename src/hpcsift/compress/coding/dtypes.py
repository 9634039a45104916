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
    formats = []
    offsets = []
    titles = []
    for name in dtype.names:
        field_dtype, offset, *title = dtype.fields[name]
        formats.append(described(field_dtype))
        offsets.append(offset)
        titles.append(title[0] if title else None)
    return {"base": dtype.str, "names": dtype.names, "formats": formats, "offsets": offsets, "titles": titles}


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
    fields: Any = {
        "names": description["names"],
        "offsets": description["offsets"],
        "titles": description["titles"],
        "formats": [dtype_of(field) for field in description["formats"]],
        "itemsize": base.itemsize,
    }
    if base.kind != "V":
        # A number can have fields too, which name its parts.
        fields = (base, fields)
    dtype: np.dtype[Any] = np.dtype(fields)
    return dtype


def _with_tuples(description: Any) -> Any:
    """JSON has no tuples, and numpy's description of a structure needs them."""
    if isinstance(description, str):
        return description
    fields = []
    for name, kind, *shape in description:
        # A field with a title has the pair of its title and its name here.
        label = name if isinstance(name, str) else tuple(name)
        fields.append((label, _with_tuples(kind), *map(tuple, shape)))
    return fields
