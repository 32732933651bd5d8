"""The ways in which `auto` may mix the late average and the recent experts for the future."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Candidate:
    """One rule for weighting the late average and the experts in the periods ahead."""

    name: str
    experts: Literal["newest", "mean", "line"] = "newest"
    trust: float = 1.0
    """The experts' share in the first period ahead. The late average has the rest."""
    fading: float = 1.0
    """The factor by which that share shrinks with each further period."""
    damping: float = 1.0
    """The factor by which each period's move along the line is shorter than the one before."""

    def coefficients(self, known: Sequence[float], ahead: Sequence[float]) -> NDArray[np.float64]:
        """The coefficients of the late average and of the experts at `known`, at each time."""
        times, periods = np.asarray(known), np.arange(len(ahead))
        rows = np.full((len(ahead), len(times)), 1 / len(times))
        if self.experts == "newest":
            rows[:] = times == times[-1]
        elif self.experts == "line" and len(times) > 1:
            moves = np.diff([times[-1], *ahead]) * self.damping ** (periods + 1)
            centred = times - times.mean()
            # A least-squares line's value is this linear function of the points.
            rows += np.outer(centred[-1] + moves.cumsum(), centred / (centred @ centred))
        trust = (self.trust * self.fading**periods)[:, None]
        return np.hstack([1 - trust, trust * rows])


CANDIDATES = (
    Candidate("the plain average", trust=0.0),
    Candidate("halfway to the newest expert", trust=0.5),
    Candidate("the newest expert"),
    Candidate("the newest expert, fading into the plain average", fading=0.5),
    Candidate("halfway to the mean of the recent experts", "mean", trust=0.5),
    Candidate("the mean of the recent experts", "mean"),
    Candidate("halfway to the recent experts' trend", "line", trust=0.5, damping=0.8),
    Candidate("a damped trend through the recent experts", "line", damping=0.5),
    Candidate("the full trend through the recent experts", "line"),
)
