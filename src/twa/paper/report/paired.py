"""Confidence intervals for the difference between two methods on the same seeds and samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from twa.system.layout import PREDICTIONS

_STRETCHES = 30


@dataclass(frozen=True)
class Difference:
    mean: float
    standard_error: float
    margin: float
    """Half the width of the 95 % interval."""

    @property
    def is_clear(self) -> bool:
        return abs(self.mean) > self.margin


def gain(ours: Sequence[Path], theirs: Sequence[Path]) -> Difference:
    """From two methods' result folders, seed for seed."""
    first, second = ([pd.read_csv(each / PREDICTIONS) for each in side] for side in (ours, theirs))
    sizes = first[0].groupby("domain", sort=False).size().tolist()
    return gain_of_predictions(
        np.array([table.prediction for table in first]),
        np.array([table.prediction for table in second]),
        np.array([table.label for table in first]),
        sizes,
    )


def gain_of_predictions(
    ours: NDArray[Any], theirs: NDArray[Any], labels: NDArray[Any], sizes: Sequence[int]
) -> Difference:
    """In points of accuracy, or RMSE saved. Each seed has a row, with its domains end to end."""
    if labels.dtype.kind in "iu":
        return paired_difference(100.0 * (ours == labels) - 100.0 * (theirs == labels), sizes)
    # A difference of two roots is that of their squares, divided by their sum.
    our_squares, their_squares = (ours - labels) ** 2, (theirs - labels) ** 2
    roots = _domain_roots(our_squares, sizes) + _domain_roots(their_squares, sizes)
    saved = np.divide(their_squares - our_squares, roots, np.zeros_like(roots), where=roots > 0)
    return paired_difference(saved, sizes)


def _domain_roots(squares: NDArray[np.float64], sizes: Sequence[int]) -> NDArray[np.float64]:
    """For each sample, the root of the mean over its domain."""
    domains = np.split(squares, np.cumsum(sizes)[:-1], axis=1)
    roots = np.stack([np.sqrt(domain.mean(axis=1)) for domain in domains], axis=1)
    return np.repeat(roots, sizes, axis=1)


def paired_difference(differences: NDArray[np.float64], sizes: Sequence[int]) -> Difference:
    """`differences` has a row for each seed, and a column for each sample, in order of time.

    Domains of these `sizes` weigh the same. The variance is that between seeds plus that between
    stretches of samples, since neighbouring rows of real data are far from independent.
    """
    weights = np.repeat([1 / (size * len(sizes)) for size in sizes], sizes)
    by_seed = differences @ weights
    mean = float(by_seed.mean())
    shares = (differences.mean(axis=0) - mean) * weights
    stretches = np.array_split(shares, min(_STRETCHES, len(shares)))
    by_stretch = len(stretches) * np.array([stretch.sum() for stretch in stretches])
    parts = [(v.var(ddof=1) / len(v), len(v) - 1) for v in (by_seed, by_stretch) if len(v) > 1]
    if not (variance := float(sum(part for part, _ in parts))):
        return Difference(mean, 0.0, 0.0 if len(shares) > 1 else 100.0)
    # Satterthwaite's degrees of freedom.
    freedom = variance**2 / sum(part**2 / count for part, count in parts)
    error = variance**0.5
    return Difference(mean, error, float(stdtrit(freedom, 0.975)) * error)
