"""Backtests: predictions for periods that an earlier training never saw, and their scores.

`backtest` is the one place where models earn their shares in a blend. `auto` calls it for the
network's weights, and a fit calls it for the network, the trees and the simple rules.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from torch import Tensor

from twa.data.batches import BatchLoader
from twa.data.store import Rows
from twa.scores.intervals import Interval, interval_from
from twa.scores.objectives import Objective
from twa.strategies.base import Mixture, TrainedRun

Floats = NDArray[np.float64]
_MAX_SAMPLES = 4000
"""The most rows that mixtures are run on at one origin, so that the cost is bounded."""
_NEGLIGIBLE_LOSS = 1e-3


@dataclass(frozen=True)
class Fold(ABC):
    """Several models' predictions for the same rows, usually those after one origin."""

    outputs: Tensor
    """The predictions, of the shape (models, rows, outputs)."""
    labels: Tensor
    domains: NDArray[np.int64]
    sample_weight: Floats
    ahead: Floats
    """Each row's distance past the training rows, as in `twa.scores.intervals`."""

    @abstractmethod
    def losses(self, outputs: Tensor) -> Tensor:
        """Each row's loss for these outputs."""

    @abstractmethod
    def in_label_units(self, shares: Tensor) -> tuple[Floats, Floats]:
        """The blend's predictions and the labels of a regression, as the user would see them."""

    def blended(self, shares: Tensor) -> Tensor:
        return torch.tensordot(shares.to(self.outputs.dtype), self.outputs, dims=1).double()

    def mean_loss(self, shares: Tensor) -> Tensor:
        weights = torch.from_numpy(self.sample_weight / self.sample_weight.sum())
        return self.losses(self.blended(shares)).double() @ weights + _NEGLIGIBLE_LOSS

    def gains(self, shares: Tensor, baseline: Tensor) -> Floats:
        """Each row's fall in loss from the `baseline` shares, over the greater mean loss.

        The mean lies between -1 and 1, so one disastrous day cannot outweigh all others.
        """
        before, after = (self.losses(self.blended(each)) for each in (baseline, shares))
        scale = self.mean_loss(baseline).maximum(self.mean_loss(shares))
        return ((before - after).double() / scale).numpy()


AnyFold = TypeVar("AnyFold", bound=Fold)


@dataclass(frozen=True)
class Backtest(Generic[AnyFold]):
    """The result of `backtest`: each origin's predictions, and each model's share."""

    folds: Sequence[AnyFold]
    shares: Tensor

    def interval(self, least: float | None) -> Interval:
        """The prediction interval that the blend's errors call for. No label is below `least`."""
        predictions, labels = zip(*(f.in_label_units(self.shares) for f in self.folds), strict=True)
        ahead = np.hstack([fold.ahead for fold in self.folds])
        return interval_from(np.hstack(predictions), np.hstack(labels), ahead, least)


def backtest(
    origins: Sequence["Origin"],
    predict: Callable[["Origin"], AnyFold],
    prior: Sequence[float],
    penalty: float,
    *,
    needs_clear_gain: bool = False,
    min_share: float = 0.0,
) -> Backtest[AnyFold]:
    """Run some models at each origin, and find the blend of them with the least loss.

    `penalty` holds the shares back towards `prior`, which stands if there is no origin. With
    `needs_clear_gain` they leave it only for a gain beyond noise. Shares under `min_share` go to
    the other models.
    """
    folds = [predict(origin) for origin in origins]
    baseline = torch.tensor(prior, dtype=torch.float64)
    shares = best_shares(folds, prior, penalty) if folds else baseline
    if folds and needs_clear_gain:
        # The prior under one standard error, the best blend from two, and part of the way between.
        gain, error = mean_gain(folds, [fold.gains(shares, baseline) for fold in folds])
        trust = float(np.clip(gain / (error + 1e-9) - 1, 0, 1))
        shares = baseline + trust * (shares - baseline)
    if min_share:
        kept = [share if share >= min_share else 0.0 for share in shares.tolist()]
        shares = torch.tensor([share / sum(kept) for share in kept], dtype=torch.float64)
    return Backtest(folds, shares)


def best_shares(folds: Sequence[Fold], prior: Sequence[float], penalty: float) -> Tensor:
    """The shares with the least loss over the folds, held back towards `prior`.

    The pull towards `prior` grows as rows get fewer. It never vanishes, since a whole period can
    favour one model by chance.
    """
    start = torch.tensor(prior).double()
    pull = penalty * (0.05 + 10 / sum(fold.sample_weight.sum() for fold in folds))

    def cost(values: Floats) -> tuple[float, Floats]:
        shares = torch.tensor(values, requires_grad=True)
        with torch.enable_grad():
            total = log_of_loss_ratio(folds, shares, start) + pull * (shares - start).square().sum()
            return total.item(), torch.autograd.grad(total, shares)[0].numpy()

    sum_to_one = {"type": "eq", "fun": lambda values: values.sum() - 1}
    limits = [(0, 1)] * len(prior)
    found = minimize(cost, prior, jac=True, method="SLSQP", bounds=limits, constraints=sum_to_one)  # type: ignore[call-overload]
    shares = torch.tensor(found.x).nan_to_num().clamp(min=0).round(decimals=3)
    return shares / shares.sum() if shares.any() else start


def log_of_loss_ratio(folds: Sequence[Fold], shares: Tensor, baseline: Tensor) -> Tensor:
    """The mean over folds of log(loss / baseline's loss). As ratios, no hard fold can dominate."""
    weights = torch.tensor([fold.sample_weight.sum() for fold in folds])
    ratios = torch.stack([fold.mean_loss(shares) / fold.mean_loss(baseline) for fold in folds])
    return ratios.log() @ (weights / weights.sum())


def mean_gain(folds: Sequence[Fold], gains: Sequence[Floats]) -> tuple[float, float]:
    """The weighted mean of `gains`, which has an array for each fold, and its standard error.

    The error is the largest of those that the rows, the domains and the folds give, since drift
    makes whole periods lucky or unlucky.
    """
    sample_weight = np.concatenate([fold.sample_weight for fold in folds])
    weights, values = sample_weight / sample_weight.sum(), np.concatenate(gains)
    mean = float(weights @ values)
    by_fold = np.repeat(np.arange(len(folds)), [len(each) for each in gains])
    by_domain = np.concatenate([fold.domains for fold in folds]) * len(folds) + by_fold
    variances = [0.0]
    for clusters in np.arange(len(values)), by_domain, by_fold:
        # The cluster-robust estimate. Clusters of unequal weight count as fewer equal ones.
        residuals = np.bincount(clusters, weights * (values - mean))
        concentration = (np.bincount(clusters, weights) ** 2).sum()
        if concentration < 1 - 1e-9:
            variances.append((residuals**2).sum() / (1 - concentration))
    return mean, float(np.sqrt(max(variances)))


@dataclass(frozen=True)
class NetworkFold(Fold):
    """The outputs of several mixtures of one network's weights."""

    objective: Objective

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        trained: TrainedRun,
        mixtures: Sequence[Mixture],
        batch_loader: BatchLoader,
        rows: Sequence[Rows],
        sample_weight: Floats,
        ahead: Floats,
    ) -> "NetworkFold":
        """Run the mixtures. `rows`, `sample_weight` and `ahead` have an entry for each domain."""
        batches = [batch for each in rows for batch in batch_loader.sweep(each)]
        outputs = [
            torch.cat([model(batch.x, batch.t) for batch in batches]).float().cpu()
            for model in map(trained.averaged, mixtures)
        ]
        labels = torch.cat([batch.y for batch in batches]).cpu()
        domains = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        weights, objective = sample_weight[domains], batch_loader.objective
        return cls(torch.stack(outputs), labels, domains, weights, ahead[domains], objective)

    def losses(self, outputs: Tensor) -> Tensor:
        return self.objective.loss(outputs, self.labels, "none")

    def in_label_units(self, shares: Tensor) -> tuple[Floats, Floats]:
        return self.objective.predictions(self.blended(shares)).numpy(), self.labels.numpy()

    def scores(self) -> Floats:
        """Each mixture's score on each row, where higher is better."""
        scores = [self.objective.merits(each, self.labels) for each in self.outputs]
        return torch.stack(scores).double().numpy()


class Origin:
    """A training that stopped at an earlier source, and the sources after it as its test set."""

    def __init__(self, trained: TrainedRun, sources: int, horizon: int) -> None:
        self.trained = trained.earlier(sources)
        self.test_domains = range(sources, sources + periods_tested(trained.spec.sources, horizon))
        self._full_training, self._horizon = trained, horizon
        store, scaled = trained.setup.sources.store, self.trained.setup.sources.scaled
        self.times = [scaled(store.domains[domain].time) for domain in self.test_domains]
        self.test_rows = np.concatenate([store.rows(domain) for domain in self.test_domains])

    def sample_weight(self, domains: Rows) -> Floats:
        """The weight of a row in each of these domains. It is 1 at a whole horizon ahead."""
        return (domains - self.test_domains.start + 1) / self._horizon

    def predict(self, mixtures: Sequence[Mixture]) -> NetworkFold:
        """The outputs of mixtures of this training's weights, on a sample of the test rows."""
        setup = self._full_training.setup
        store, times = setup.sources.store, np.array(setup.task.times)
        # The same share of each domain's rows, so that a short one counts for little.
        generator = np.random.default_rng(self._full_training.spec.run.seed)
        drawn = np.sort(store.shuffled(self.test_rows, generator)[:_MAX_SAMPLES])
        domain_of_row = store.domain_of(drawn)
        domains = np.unique(domain_of_row)
        return NetworkFold.of(
            self.trained,
            mixtures,
            self.trained.setup.batch_loader_for(store),
            rows=[drawn[domain_of_row == domain] for domain in domains],
            sample_weight=len(self.test_rows) / len(drawn) * self.sample_weight(domains),
            ahead=times[domains] - times[self.test_domains.start - 1],
        )


def origins_of(trained: TrainedRun, horizon: int) -> list[Origin]:
    """The origins that the strategy's `needs` asked for, newest first."""
    return [Origin(trained, sources, max(horizon, 1)) for sources in trained.needs.origins]


def periods_tested(sources: int, horizon: int) -> int:
    """The number of periods after an origin that are predicted. Most must be left to train on."""
    return max(1, min(horizon, sources // 3))


def plan_origins(sources: int, horizon: int, count: int = 2) -> tuple[int, ...]:
    """The number of sources at each of up to `count` origins, newest first.

    Where there is room they are a horizon apart, so that a fit's holdout and refit share them.
    """
    ahead = periods_tested(sources, horizon)
    step = ahead if count * ahead <= 0.6 * sources else math.ceil(ahead / 2)
    return tuple(range(sources - ahead, 1, -step))[:count]
