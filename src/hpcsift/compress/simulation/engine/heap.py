"""A binary heap of numbered items whose keys can change.

One array holds it. Rows from 1 are the slots (`key`, `item`), row 0 counts them in `item`, and `slot` is indexed by
item, with 0 for one that is absent.
"""

import numpy as np

from hpcsift.core.arrays import Array
from hpcsift.core.compute.kernel import inlined, kernel

_ROW = np.dtype([("key", "f8"), ("item", "u4"), ("slot", "u4")])


def empty_heap(items: int) -> Array:
    heap = np.zeros(items + 2, _ROW)
    # The parent of the first slot, at which every rise stops.
    heap["key"][0] = -np.inf
    return heap


@inlined
def least(heap: Array) -> float:
    key: float = heap[1]["key"] if heap[0]["item"] else np.inf
    return key


@inlined
def key_of(heap: Array, item: int) -> float:
    slot = heap[item]["slot"]
    key: float = heap[slot]["key"] if slot else np.inf
    return key


@kernel
def put(heap: Array, item: int, key: float) -> None:
    """Add the item, or give it a new key."""
    slot = np.int64(heap[item]["slot"])
    if not slot:
        heap[0]["item"] += 1
        slot = np.int64(heap[0]["item"])
    _settle(heap, slot, item, key)


@kernel
def pop(heap: Array) -> int:
    first, last = heap[1]["item"], heap[heap[0]["item"]]
    heap[0]["item"] -= 1
    _settle(heap, np.int64(1), last["item"], last["key"])
    heap[first]["slot"] = 0
    return int(first)


@inlined
def _settle(heap: Array, slot: np.int64, item: int, key: float) -> None:
    """Move a hole up or down from `slot` to where the key belongs, and fill it."""
    size = np.int64(heap[0]["item"])
    while True:
        other = slot >> 1
        if heap[other]["key"] <= key:
            other = 2 * slot
            if other > size:
                break
            other += (other < size) & (heap[min(other + 1, size)]["key"] < heap[other]["key"])
            if heap[other]["key"] >= key:
                break
        moved = heap[other]["item"]
        heap[slot]["key"], heap[slot]["item"], heap[moved]["slot"] = heap[other]["key"], moved, slot
        slot = other
    heap[slot]["key"], heap[slot]["item"], heap[item]["slot"] = key, item, slot
