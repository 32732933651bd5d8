"""Giving each member of a committee its share, by how it did in backtests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from twa.fit.trees.committee import CONSTANT, CORRECTED, LAST, LEVEL, NETWORK, SEASON, TREES
from twa.fit.trees.effects import Indices
from twa.fit.trees.links import Floats, Linear, Link, Logarithmic
from twa.scores.intervals import Interval, interval_from
from twa.strategies.evidence import Trial, blend

_HEDGE = {NETWORK: 0.3, CORRECTED: 0.45, TREES: 0.25, CONSTANT: 0.0}
"""The shares when backtests cannot tell."""
_HEDGE_FOR_SERIES = {
    NETWORK: 0.0,
    CORRECTED: 0.1,
    TREES: 0.6,
    CONSTANT: 0.0,
    LEVEL: 0.15,
    LAST: 0.05,
    SEASON: 0.1,
}
_CAUTION = 2.0
_LEAST_SHARE = 0.03
"""A smaller one is not worth its time."""


@dataclass(frozen=True)
class Backtest:
    """What the members of an earlier committee said of the rows that came next."""

    opinions: dict[str, Floats]
    targets: Floats
    domains: Indices
    worth: Floats
    ahead: Floats
    """See `twa.scores.intervals`."""

    def blended(self, shares: dict[str, float]) -> Floats:
        return np.sum([share * self.opinions[name] for name, share in shares.items()], axis=0)


def shares_from(backtests: Sequence[Backtest], link: Link, has_series: bool) -> dict[str, float]:
    shares = _HEDGE_FOR_SERIES if has_series else _HEDGE
    if backtests:
        trials = [_trial(backtest, list(shares), link) for backtest in backtests]
        found = blend(trials, list(shares.values()), _CAUTION)
        shares = dict(zip(shares, found.tolist(), strict=True))
    kept = {name: share for name, share in shares.items() if share >= _LEAST_SHARE}
    return {name: share / sum(kept.values()) for name, share in kept.items()}


def interval_for(backtests: Sequence[Backtest], shares: dict[str, float], link: Linear) -> Interval:
    predictions = np.vstack([link.for_users(each.blended(shares)) for each in backtests])
    labels = np.vstack([link.for_users(each.targets) for each in backtests])
    ahead = np.concatenate([each.ahead for each in backtests])
    return interval_from(predictions[:, 0], labels[:, 0], ahead, link.least)


def _trial(backtest: Backtest, members: list[str], link: Link) -> Trial:
    """The members are blended as users see them, and judged by the loss that they learnt."""
    outputs = torch.tensor(np.stack([link.for_users(backtest.opinions[name]) for name in members]))
    targets = torch.tensor(link.for_users(backtest.targets))
    losses: Callable[[Tensor, Tensor], Tensor] = _log_losses
    if isinstance(link, Linear):
        outputs, targets = outputs / link.scale, targets / link.scale
        losses = _deviances if isinstance(link, Logarithmic) else _squared_errors
    return Trial(outputs, targets, backtest.domains, backtest.worth, losses)


def _deviances(amounts: Tensor, labels: Tensor) -> Tensor:
    amounts = amounts.clamp(min=0) + 1e-3  # A rule may say 0, and be wrong.
    return 2 * (labels.xlogy(labels) - labels * amounts.log() + amounts - labels).sum(dim=1)


def _squared_errors(numbers: Tensor, labels: Tensor) -> Tensor:
    return (numbers - labels).square().sum(dim=1)


def _log_losses(probabilities: Tensor, one_hot: Tensor) -> Tensor:
    return -((probabilities * one_hot).sum(dim=1).clamp(min=0) + 1e-6).log()
