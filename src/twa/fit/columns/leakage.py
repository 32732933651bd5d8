"""Spotting a column that tells the label, which usually means that it was written afterwards."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Leak = Literal["copy", "nearly"]
"""Values and labels match one to one, or so well that few errors are left."""


def gives_away(values: NDArray[np.float32], labels: NDArray[Any], is_ordered: bool) -> Leak | None:
    """`is_ordered` holds for numbers, and not for the codes of categories."""
    if len(labels) < 50:
        return None
    if labels.dtype.kind == "f":
        return _leak_of_measurement(values, labels) if is_ordered else None
    stride = 1 + len(labels) // 50_000
    if stride > 1 and not _leak_of_class(values[::stride], labels[::stride], is_ordered):
        return None  # A sample clears most columns of a large table.
    return _leak_of_class(values, labels, is_ordered)


def _leak_of_measurement(values: NDArray[np.float32], labels: NDArray[np.float64]) -> Leak | None:
    """Whether values and labels lie on a straight line."""
    known = ~np.isnan(values)
    if known.mean() <= 0.5 or values[known].std() == 0 or labels[known].std() == 0:
        return None
    if abs(np.corrcoef(values[known], labels[known])[0, 1]) < 0.999:
        return None
    return "copy" if np.allclose(values, labels, rtol=1e-6, atol=0) else "nearly"


def _leak_of_class(
    values: NDArray[np.float32], labels: NDArray[np.int64], is_ordered: bool
) -> Leak | None:
    """Sorts the rows by value, and sees how often the label changes from one row to the next."""
    different, ranks = np.unique(values, return_inverse=True)
    tie_breaks = np.random.default_rng(0).random(len(labels))
    order = np.lexsort((tie_breaks, ranks))
    label_changes = np.diff(labels[order]) != 0
    value_changes = np.diff(ranks[order]) != 0
    counts = np.bincount(labels)
    if len(different) == np.count_nonzero(counts) and (label_changes == value_changes).all():
        return "copy"
    # Neighbours are alike if their values are equal, or are close among many different numbers.
    is_continuous = is_ordered and len(different) > 20
    are_alike = np.ones_like(value_changes) if is_continuous else ~value_changes
    changes_by_chance = 1 - ((counts / len(labels)) ** 2).sum()
    if are_alike.mean() > 0.5 and label_changes[are_alike].mean() < 0.04 * changes_by_chance:
        return "nearly"
    return None
