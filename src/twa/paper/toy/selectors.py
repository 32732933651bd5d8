"""The toy's class of selectors (Eq. 59): softmax(A [cos 2πp(t); sin 2πp(t)] + b)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from twa.paper.toy.problem import Floats
from twa.settings.toy import ToySelection


@dataclass(frozen=True)
class Selectors:
    """All selectors within some bounds.

    One selector is a vector: the rows of [A b], then the coefficients of p, lowest power first.
    Methods take a stack of them.
    """

    snapshots: int
    powers: Floats
    """For each time, the powers of t / H."""
    lower: Floats
    upper: Floats

    @classmethod
    def of_degree(cls, degree: int, snapshots: int, times: Floats, settings: ToySelection) -> Self:
        weights = [settings.max_weight] * 3 * snapshots
        upper = np.array([*weights, np.inf, *[settings.max_coefficient] * degree])
        return cls(snapshots, np.vander(times, degree + 1, increasing=True), -upper, upper)

    def coefficients(self, stack: Floats) -> Floats:
        """The snapshots' shares, of shape (selectors, times, snapshots)."""
        return self._forward(stack)[0]

    def risks(self, stack: Floats, table: Floats) -> tuple[Floats, Floats]:
        """Each selector's mix of each row of `table`, and its gradient along a third axis."""
        shares, waves, weights = self._forward(stack)
        risks = (shares * table).sum(axis=2)
        by_score = shares * (table - risks[..., None])
        by_weight = by_score[..., None] * waves[:, :, None]
        by_wave = by_score @ weights
        by_turn = 2 * np.pi * (by_wave[..., 1] * waves[..., 0] - by_wave[..., 0] * waves[..., 1])
        parts = by_weight.reshape(*risks.shape, -1), by_turn[..., None] * self.powers
        return risks, np.concatenate(parts, axis=2)

    def _forward(self, stack: Floats) -> tuple[Floats, Floats, Floats]:
        weights = stack[:, : 3 * self.snapshots].reshape(len(stack), self.snapshots, 3)
        angles = 2 * np.pi * stack[:, 3 * self.snapshots :] @ self.powers.T
        waves = np.ones((*angles.shape, 3))
        waves[..., 0], waves[..., 1] = np.cos(angles), np.sin(angles)
        scores = waves @ weights.transpose(0, 2, 1)
        odds = np.exp(scores - scores.max(axis=2, keepdims=True))
        return odds / odds.sum(axis=2, keepdims=True), waves, weights
