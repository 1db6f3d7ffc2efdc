"""Whole-array operations on trees and runs, which stand in for Python loops over a page."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


def indices(flags: Flags) -> list[int]:
    found: list[int] = flags.nonzero()[0].tolist()
    return found


def follow(pointers: Ints) -> Ints:
    """Where each chain of pointers ends. The step doubles, so depth costs only its logarithm."""
    while True:
        # Three steps cost less than one check.
        for _ in range(3):
            previous, pointers = pointers, pointers.take(pointers)
        if pointers.tobytes() == previous.tobytes():
            return pointers


def nearest(parent: Ints, marked: Flags) -> Ints:
    """Each node's closest marked ancestor, itself included, or else the root."""
    return follow(np.where(marked, np.arange(len(parent)), parent))


def inherit_bits(parent: Ints, bits: Ints) -> Ints:
    """Each node's bits with those of its ancestors. The root is node 0."""
    jump = parent
    while np.count_nonzero(jump):
        bits, jump = bits | bits[jump], jump[jump]
    return bits


def equal_ids(values: NDArray[Any]) -> Ints:
    """A number below `len(values)` for each value, shared by those that are equal."""
    ordered = values.copy()
    ordered.sort()
    return ordered.searchsorted(values)


def running(values: NDArray[Any]) -> NDArray[Any]:
    """Totals along the last axis, such that `totals[stop] - totals[start]` sums a range."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1), float if values.dtype.kind == "f" else int)
    values.cumsum(axis=-1, out=totals[..., 1:])
    return totals


def range_sums(values: NDArray[Any], start: Ints, stop: Ints) -> NDArray[Any]:
    totals = running(values)
    sums: NDArray[Any] = totals.take(stop, axis=-1) - totals.take(start, axis=-1)
    return sums


def cover(start: Ints, stop: Ints, length: int) -> Ints:
    """How many of the ranges hold each position."""
    edges = np.bincount(start, minlength=length + 1) - np.bincount(stop, minlength=length + 1)
    return edges.cumsum()[:length]


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)
