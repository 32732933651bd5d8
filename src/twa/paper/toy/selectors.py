"""The toy's class of selectors, the fit of one, and the temporal complexity of the class.

A selector (Eq. 59) is softmax(A [cos 2πp(t); sin 2πp(t)] + b), where p is a polynomial.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import Bounds, minimize

from twa.paper.toy.problem import Floats
from twa.settings.toy import ToySelection


@dataclass(frozen=True)
class Selectors:
    """A class of selectors: all whose parameters lie within some bounds.

    One selector is a vector: the rows of [A b], then the coefficients of p, lowest power first.
    Methods take a stack of them.
    """

    snapshots: int
    powers: Floats
    """The powers of t / H, with a row for each time."""
    lower: Floats
    upper: Floats

    @classmethod
    def of_degree(cls, degree: int, snapshots: int, times: Floats, settings: ToySelection) -> Self:
        weights = [settings.max_weight] * 3 * snapshots
        upper = np.array([*weights, np.inf, *[settings.max_coefficient] * degree])
        return cls(snapshots, np.vander(times, degree + 1, increasing=True), -upper, upper)

    def coefficients(self, stack: Floats) -> Floats:
        """The snapshots' mixing coefficients, of shape (selectors, times, snapshots)."""
        return self._forward(stack)[0]

    def risks(self, stack: Floats, snapshot_risks: Floats) -> tuple[Floats, Floats]:
        """Each selector's risk at each time, and the gradients of those along a third axis."""
        coefficients, basis, weights = self._forward(stack)
        risks = (coefficients * snapshot_risks).sum(axis=2)
        by_logit = coefficients * (snapshot_risks - risks[..., None])
        by_weight = by_logit[..., None] * basis[:, :, None]
        by_basis = by_logit @ weights
        by_phase = 2 * np.pi * (by_basis[..., 1] * basis[..., 0] - by_basis[..., 0] * basis[..., 1])
        parts = by_weight.reshape(*risks.shape, -1), by_phase[..., None] * self.powers
        return risks, np.concatenate(parts, axis=2)

    def _forward(self, stack: Floats) -> tuple[Floats, Floats, Floats]:
        weights = stack[:, : 3 * self.snapshots].reshape(len(stack), self.snapshots, 3)
        angles = 2 * np.pi * stack[:, 3 * self.snapshots :] @ self.powers.T
        basis = np.ones((*angles.shape, 3))
        basis[..., 0], basis[..., 1] = np.cos(angles), np.sin(angles)
        logits = basis @ weights.transpose(0, 2, 1)
        exponentials = np.exp(logits - logits.max(axis=2, keepdims=True))
        return exponentials / exponentials.sum(axis=2, keepdims=True), basis, weights


def fit_selector(
    selectors: Selectors, past_risks: Floats, settings: ToySelection, random: np.random.Generator
) -> Floats:
    """The selector with the least linear loss on the past."""
    on_past = replace(selectors, powers=selectors.powers[: len(past_risks)])
    time_weights = np.full(len(past_risks), 1 / len(past_risks))

    def loss(selector: Floats) -> tuple[float, Floats]:
        risks, gradients = on_past.risks(selector[None], past_risks)
        return time_weights @ risks[0], time_weights @ gradients[0]

    return _minimize_with_restarts(loss, selectors.lower, selectors.upper, settings, random)[0]


def temporal_complexity(
    selectors: Selectors,
    past_risks: Floats,
    tau: int,
    settings: ToySelection,
    random: np.random.Generator,
) -> float:
    """Temporal complexity (Eq. 8): how far the gap between two selectors' risks can grow.

    The result is the largest growth found, so it is a lower bound of the supremum. `past_risks`
    has a row for each past time. The selectors' remaining times are the future, whose risks are
    extrapolated from the last row and the one `tau` before it.
    """
    past = len(past_risks)
    future = len(selectors.powers) - past
    slope = (past_risks[-1] - past_risks[-1 - tau]) / tau
    future_risks = past_risks[-1] + np.outer(np.arange(1, future + 1), slope)
    snapshot_risks = np.vstack([past_risks, future_risks])
    past_minus_future = np.repeat([1 / past, -1 / future], [past, future])

    def negative_growth(pair: Floats) -> tuple[float, Floats]:
        risks, gradients = selectors.risks(pair.reshape(2, -1), snapshot_risks)
        gaps = risks[0] - risks[1]
        signed = past_minus_future * np.sign(gaps)
        return signed @ gaps, np.concatenate([signed @ gradients[0], -signed @ gradients[1]])

    bounds = np.tile(selectors.lower, 2), np.tile(selectors.upper, 2)
    _, lowest = _minimize_with_restarts(negative_growth, *bounds, settings, random)
    return max(0.0, -lowest)  # A selector paired with itself has no gap.


def _minimize_with_restarts(
    objective: Callable[[Floats], tuple[float, Floats]],
    lower: Floats,
    upper: Floats,
    settings: ToySelection,
    random: np.random.Generator,
) -> tuple[Floats, float]:
    """The best point and value that L-BFGS-B finds from many random starts.

    `objective` gives a value and its gradient.
    """
    # The one unbounded parameter is a phase in turns, so 0 to 1 holds all of its values.
    box = np.nan_to_num(lower, neginf=0.0), np.nan_to_num(upper, posinf=1.0)
    best, lowest = box[0], np.inf
    for restart in range(settings.restarts):
        start = random.uniform(*box)
        if restart and random.random() < settings.blend_probability:
            start += random.random() * (best - start)
        found = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=Bounds(lower, upper))
        if found.fun < lowest:
            best, lowest = found.x, found.fun
    return best, float(lowest)
