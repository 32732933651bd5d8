"""Rows whose labels are known, and the loss of any predictions for them.

*Outputs* have a row for each: every class's probability, or a number and perhaps its interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twa.fit.reading.table import Floats

_FEWEST_ROWS, _FEWEST_UNUSUAL = 20, 5
_NO_AND_YES = (["0", "1"], ["false", "true"], ["no", "yes"])


@dataclass(frozen=True)
class Labelled:
    """They are in order of time."""

    instants: Floats
    labels: NDArray[Any]
    weights: Floats
    classes: Sequence[str]
    """It is empty for numbers."""
    sought: int | None = None
    """Of two classes, the one that precision and thresholds are about."""

    def __len__(self) -> int:
        return len(self.labels)

    def only(self, rows: Any) -> "Labelled":
        return replace(
            self, instants=self.instants[rows], labels=self.labels[rows], weights=self.weights[rows]
        )

    @property
    def are_enough(self) -> bool:
        """With fewer rows, or hardly any of a second class, even the noise is unknown."""
        if len(self) < _FEWEST_ROWS:
            return False
        return not self.classes or len(self) - np.bincount(self.labels).max() >= _FEWEST_UNUSUAL

    def mean(self, values: NDArray[Any]) -> float:
        return float(np.average(values, weights=self.weights))

    def losses(self, outputs: Floats) -> Floats:
        """Each row's log loss or squared error."""
        if not self.classes:
            return (outputs[:, 0] - self.labels) ** 2
        tiny = np.finfo(np.float64).eps
        return -np.log(outputs[np.arange(len(self)), self.labels].clip(tiny, 1 - tiny))

    def error(self, outputs: Floats) -> float:
        """The log loss or the RMSE. Every verdict rests on it."""
        loss = self.mean(self.losses(outputs))
        return loss if self.classes else loss**0.5

    def constant(self) -> Floats:
        """The best single output for these rows. Half a row more keeps every class possible."""
        if not self.classes:
            return np.array([self.mean(self.labels)])
        counts = np.bincount(self.labels, self.weights / self.weights.mean(), len(self.classes))
        return (counts + 0.5) / (counts + 0.5).sum()

    def always(self, output: Floats) -> Floats:
        return np.broadcast_to(output, (len(self), len(output)))


def sought_class(classes: Sequence[str], labels: NDArray[Any]) -> int | None:
    """The one that means yes, or else the rarer."""
    if len(classes) != 2:
        return None
    if [name.casefold() for name in classes] in _NO_AND_YES:
        return 1
    return int(np.bincount(labels, minlength=2).argmin())
