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
    """The least key, which is infinite if the heap is empty."""
    key: float = heap[1]["key"] if heap[0]["item"] else np.inf
    return key


@inlined
def key_of(heap: Array, item: int) -> float:
    """An absent item's key is infinite."""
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
    """Remove the item with the least key, and return it. The heap must not be empty."""
    first = heap[1]["item"]
    last = heap[heap[0]["item"]]
    heap[0]["item"] -= 1
    _settle(heap, np.int64(1), last["item"], last["key"])
    heap[first]["slot"] = 0
    return int(first)


@inlined
def _settle(heap: Array, slot: np.int64, item: int, key: float) -> None:
    """Move a hole up or down from `slot` to where the key belongs, and fill it.

    Afterwards no slot's key is less than its parent's, and each item knows its slot.
    """
    size = np.int64(heap[0]["item"])
    while True:
        next_slot = slot >> 1
        if heap[next_slot]["key"] <= key:
            # The hole cannot rise to its parent, so it may sink to its lesser child.
            next_slot = 2 * slot
            if next_slot > size:
                break
            right_is_less = heap[min(next_slot + 1, size)]["key"] < heap[next_slot]["key"]
            # Added without a branch, since the processor could not predict which child is less.
            next_slot += (next_slot < size) & right_is_less
            if heap[next_slot]["key"] >= key:
                break
        _fill(heap, slot, heap[next_slot]["item"], heap[next_slot]["key"])
        slot = next_slot
    _fill(heap, slot, item, key)


@inlined
def _fill(heap: Array, slot: np.int64, item: int, key: float) -> None:
    heap[slot]["key"] = key
    heap[slot]["item"] = item
    heap[item]["slot"] = slot
