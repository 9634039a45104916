"""Ranges of addresses in a binary's file, each with a label, such as a global's name or a line of the source."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

Label = TypeVar("Label")


class Span(NamedTuple, Generic[Label]):
    low: int
    high: int  # The address after the last.
    label: Label


def label_at(spans: Sequence[Span[Label]], address: int) -> Label | None:
    """The spans must be in order of address, and must not overlap."""
    index = bisect_right(spans, address, key=lambda span: span.low) - 1
    if index >= 0 and address < spans[index].high:
        return spans[index].label
    return None


def edges_of(spans: Iterable[Span[Any]]) -> list[int]:
    """Every address at which one of the spans starts or ends, in order."""
    edges = set()
    for span in spans:
        edges.add(span.low)
        edges.add(span.high)
    return sorted(edges)


def flattened(spans: Sequence[Span[Label]]) -> list[Span[Label]]:
    """The same labels in order of address, and without overlaps. Where spans overlapped, the later one holds."""
    edges = edges_of(spans)
    labels: list[Label | None] = [None] * max(len(edges) - 1, 0)
    for span in spans:
        first = bisect_left(edges, span.low)
        end = bisect_left(edges, span.high)
        labels[first:end] = [span.label] * (end - first)
    pieces = zip(pairwise(edges), labels, strict=True)
    return joined(Span(low, high, label) for (low, high), label in pieces if label is not None)


def joined(spans: Iterable[Span[Label]]) -> list[Span[Label]]:
    """Neighbours that touch and have equal labels become one. The spans must be in order of address."""
    result: list[Span[Label]] = []
    for span in spans:
        if result and result[-1].high == span.low and result[-1].label == span.label:
            result[-1] = Span(result[-1].low, span.high, span.label)
        else:
            result.append(span)
    return result
