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

_BLOCKS = 30


@dataclass(frozen=True)
class Difference:
    """A mean paired difference, with its uncertainty."""

    mean: float
    standard_error: float
    margin: float
    """Half the width of the 95 % interval."""

    @property
    def is_significant(self) -> bool:
        return abs(self.mean) > self.margin


def gain(ours: Sequence[Path], theirs: Sequence[Path]) -> Difference:
    """The gain of one method over another, from their result folders in the same order of seeds."""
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
    """The gain in points of accuracy, or the RMSE saved.

    Each array has a row for each seed, with its domains end to end.
    """
    if labels.dtype.kind in "iu":
        return paired_difference(100.0 * (ours == labels) - 100.0 * (theirs == labels), sizes)
    # A difference of two roots is that of their squares, divided by their sum.
    our_squares, their_squares = (ours - labels) ** 2, (theirs - labels) ** 2
    rmse_sum = _domain_rmse(our_squares, sizes) + _domain_rmse(their_squares, sizes)
    saved = np.divide(
        their_squares - our_squares, rmse_sum, np.zeros_like(rmse_sum), where=rmse_sum > 0
    )
    return paired_difference(saved, sizes)


def _domain_rmse(squares: NDArray[np.float64], sizes: Sequence[int]) -> NDArray[np.float64]:
    """The RMSE of each sample's domain."""
    domains = np.split(squares, np.cumsum(sizes)[:-1], axis=1)
    rmse = np.stack([np.sqrt(domain.mean(axis=1)) for domain in domains], axis=1)
    return np.repeat(rmse, sizes, axis=1)


def paired_difference(differences: NDArray[np.float64], sizes: Sequence[int]) -> Difference:
    """The mean of paired differences, with its 95 % confidence interval.

    `differences` has a row for each seed, and a column for each sample, in order of time. Domains
    of these `sizes` weigh the same. The variance is that between seeds plus that between blocks
    of samples, since neighbouring rows of real data are far from independent.
    """
    weights = np.repeat([1 / (size * len(sizes)) for size in sizes], sizes)
    by_seed = differences @ weights
    mean = float(by_seed.mean())
    contributions = (differences.mean(axis=0) - mean) * weights
    blocks = np.array_split(contributions, min(_BLOCKS, len(contributions)))
    by_block = len(blocks) * np.array([block.sum() for block in blocks])
    parts = [(v.var(ddof=1) / len(v), len(v) - 1) for v in (by_seed, by_block) if len(v) > 1]
    if not (variance := float(sum(part for part, _ in parts))):
        return Difference(mean, 0.0, 0.0 if len(contributions) > 1 else 100.0)
    # Satterthwaite's degrees of freedom.
    degrees_of_freedom = variance**2 / sum(part**2 / count for part, count in parts)
    error = variance**0.5
    return Difference(mean, error, float(stdtrit(degrees_of_freedom, 0.975)) * error)
