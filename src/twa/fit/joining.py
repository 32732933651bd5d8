"""Joining trees and simple rules to a trained network, with the backtests of `auto`."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from twa.data.encoding import ColumnFacts, is_for_trees
from twa.data.store import Store
from twa.fit.columns.inputs import Unstored
from twa.fit.trees.committee import Committee
from twa.fit.trees.effects import Indices
from twa.fit.trees.features import Rows
from twa.fit.trees.links import Floats, Linear, Link, link_for
from twa.fit.trees.members import MOST_LESSONS, Past, fit_members
from twa.fit.trees.sharing import Backtest, interval_for, shares_from
from twa.scores.intervals import Interval
from twa.strategies import auto
from twa.strategies.backtest import Origin
from twa.strategies.base import Mixture, TrainedRun

_MOST_BACKTESTED = 20_000
"""Rows at each origin."""
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Joined:
    committee: Committee
    interval: Interval | None
    """None for classes, and if there were too few periods for a backtest."""


def join_trees(trained: TrainedRun, mixture: Mixture, unstored: Unstored) -> Joined:
    """`mixture` is that of `auto`. Nothing after the training's sources is read."""
    joiner = _Joiner(trained, unstored)
    _, settings = trained.spec.strategy.load()
    backtests = [joiner.backtest(origin, mixture) for origin in auto.backtests(settings, trained)]
    committee = joiner.members(trained, mixture)
    link = committee.link
    shares = shares_from(backtests, link, has_series=committee.history is not None)
    interval = None
    if backtests and isinstance(link, Linear):
        interval = interval_for(backtests, shares, link)
    return Joined(replace(committee, shares=shares), interval)


def link_of(trained: TrainedRun) -> Link:
    return link_for(len(trained.setup.sources.store.classes), vars(trained.setup.objective))


def columns_of(trained: TrainedRun) -> list[ColumnFacts]:
    """The network's, where each category also has the values that only trees know."""
    stored = trained.setup.sources.store.shape.details["raw_columns"]
    return [
        {**learnt, "all_values": raw["values"]} if raw["kind"] == "category" else learnt
        for learnt, raw in zip(trained.setup.preprocessing.columns, stored, strict=True)
    ]


def stored_rows(store: Store, unstored: Unstored, rows: Indices) -> Rows:
    words = {name: texts[rows] for name, texts in unstored.words.items()}
    return Rows(store.arrays(rows), unstored.instants[rows], words)


@torch.no_grad()
def network_outputs(trained: TrainedRun, mixture: Mixture, store: Store, rows: Indices) -> Floats:
    """Each row's probabilities or number. `store` may go on past the training's sources."""
    model, batch_loader = trained.averaged(mixture), trained.setup.batch_loader_for(store)
    batches = map(batch_loader.batch, np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE))
    outputs = [batch_loader.objective.for_users(model(each.x, each.t)).cpu() for each in batches]
    return torch.cat(outputs).double().numpy()


class _Joiner:
    def __init__(self, trained: TrainedRun, unstored: Unstored) -> None:
        self._store, self._unstored = trained.setup.sources.store, unstored
        self._link, self._seed = link_of(trained), trained.spec.run.seed
        instants = unstored.instants[: len(self._store.labels)]
        self._span = float(instants[-1] - instants[0])
        _, settings = trained.spec.strategy.load()
        periods = settings.horizon or trained.spec.targets
        self._horizon = self._span * max(periods, 1) / trained.spec.sources

    def members(self, trained: TrainedRun, mixture: Mixture) -> Committee:
        sources, columns = trained.setup.sources, columns_of(trained)
        rows = np.arange(len(sources.store.labels))
        if not any(is_for_trees(column) or column.get("is_series") for column in columns):
            rows = self._at_most(MOST_LESSONS, rows)
        past = Past(
            stored_rows(sources.store, self._unstored, rows),
            self._link.targets(sources.store.labels[rows]),
            self._weights(rows),
            self._link.from_users(network_outputs(trained, mixture, sources.store, rows)),
            is_held_out=np.isin(rows, np.concatenate(sources.validation)),
        )
        return fit_members(columns, past, self._link, self._horizon, self._seed)

    def backtest(self, origin: Origin, mixture: Mixture) -> Backtest:
        store, mixture = self._store, auto.replayed(mixture, origin)
        later = np.concatenate([store.rows(domain) for domain in origin.later])
        rows = self._at_most(_MOST_BACKTESTED, later)
        network = self._link.from_users(network_outputs(origin.trained, mixture, store, rows))
        committee = self.members(origin.trained, mixture)
        domains, instants = store.domain_of(rows), self._unstored.instants
        return Backtest(
            committee.opinions(network, stored_rows(store, self._unstored, rows)),
            self._link.targets(store.labels[rows]),
            domains,
            worth=origin.worth(domains) * self._weights(rows),
            ahead=(instants[rows] - instants[later[0] - 1]) / self._span,
        )

    def _at_most(self, count: int, rows: Indices) -> Indices:
        return np.sort(np.random.default_rng(self._seed).permutation(rows)[:count])

    def _weights(self, rows: Indices) -> Floats:
        """With a mean of 1."""
        if self._store.weights is None:
            return np.ones(len(rows))
        return self._store.weights[rows] / self._store.weights[rows].mean()
