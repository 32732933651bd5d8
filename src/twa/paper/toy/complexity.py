"""Temporal complexity (Eq. 8): how far the gap between two selectors' risks can grow."""

import numpy as np

from twa.paper.toy.problem import Floats
from twa.paper.toy.search import search
from twa.paper.toy.selectors import Selectors
from twa.settings.toy import ToySelection


def temporal_complexity(
    selectors: Selectors,
    past_risks: Floats,
    tau: int,
    settings: ToySelection,
    random: np.random.Generator,
) -> float:
    """The largest growth that the search finds, which is a lower bound of the supremum.

    `past_risks` has a row for each past time. The selectors' remaining times are the future,
    whose risks are extrapolated from the last row and the one `tau` before it.
    """
    past = len(past_risks)
    future = len(selectors.powers) - past
    slope = (past_risks[-1] - past_risks[-1 - tau]) / tau
    table = np.vstack([past_risks, past_risks[-1] + np.outer(np.arange(1, future + 1), slope)])
    past_minus_future = np.repeat([1 / past, -1 / future], [past, future])

    def shrinkage(pair: Floats) -> tuple[float, Floats]:
        risks, gradients = selectors.risks(pair.reshape(2, -1), table)
        gaps = risks[0] - risks[1]
        signed = past_minus_future * np.sign(gaps)
        return signed @ gaps, np.concatenate([signed @ gradients[0], -signed @ gradients[1]])

    bounds = np.tile(selectors.lower, 2), np.tile(selectors.upper, 2)
    _, least = search(shrinkage, *bounds, settings, random)
    return max(0.0, -least)  # A selector paired with itself has no gap.
