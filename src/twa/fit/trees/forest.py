"""Boosted trees as tables, which numpy reads without walking them (Lucchese et al., 2015).

A tree's leaves are the bits of a number, with the leftmost highest. A split that sends a row right
rules out the leaves on its left, and the row ends in the leftmost leaf that no split rules out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MAX_LEAVES = 31
ALL_LEAVES = 2**MAX_LEAVES - 1
_CELLS_AT_ONCE = 2**16
"""The rows times trees of one step, few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Splits:
    """All the trees' splits on one input."""

    place: int
    edges: NDArray[np.float64]
    """The upper edges of the input's bins. The last is infinity, and NaN falls past it."""
    allowed: NDArray[np.int32]
    """A bit mask for each bin and tree, of the leaves that are not ruled out."""


@dataclass(frozen=True)
class Forest:
    """A sum of trees."""

    splits: Sequence[Splits]
    leaves: NDArray[np.float64]
    """The leaves' values, of the shape (rounds, outputs, bits)."""

    def __call__(self, inputs: NDArray[np.float32]) -> NDArray[np.float64]:
        """The amount that the trees add to each row's scores."""
        rounds, outputs, _ = self.leaves.shape
        trees = rounds * outputs
        bins = [np.searchsorted(each.edges, inputs[:, each.place]) for each in self.splits]
        before_first_leaves = np.arange(trees) * MAX_LEAVES - 1
        sums = np.empty((len(inputs), outputs))
        step = 1 + _CELLS_AT_ONCE // max(trees, 1)
        for start in range(0, len(inputs), step):
            rows = slice(start, start + step)
            allowed = np.full((len(sums[rows]), trees), ALL_LEAVES, np.int32)
            for each, of_rows in zip(self.splits, bins, strict=True):
                allowed &= each.allowed[of_rows[rows]]
            _, bit_lengths = np.frexp(allowed)
            values = self.leaves.take(before_first_leaves + bit_lengths)
            sums[rows] = values.reshape(len(values), rounds, outputs).sum(axis=1)
        return sums
