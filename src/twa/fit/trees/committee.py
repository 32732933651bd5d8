"""The network, two forests and some simple rules, each with its share in a prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from twa.data.encoding import ColumnFacts, Matrix
from twa.fit.trees.effects import Effect, terms_of
from twa.fit.trees.features import Rows, features
from twa.fit.trees.forest import Forest, Splits
from twa.fit.trees.history import History, Recalled, series_keys
from twa.fit.trees.links import Floats, Link
from twa.fit.trees.packing import packed, unpacked

NETWORK = "the network"
CORRECTED = "the network with trees"
TREES = "trees alone"
CONSTANT = "a constant"
LEVEL, LAST, SEASON = "each series' recent mean", "each series' last value", "its last season"
_SMOOTHING = 0.02
"""Means from a series' past move so far towards the constant, so that none is certain or zero."""


@dataclass(frozen=True)
class Committee:
    columns: Sequence[ColumnFacts]
    link: Link
    constant: Floats
    eras: Floats
    effects: Sequence[Effect]
    history: History | None
    forests: Mapping[str, Forest]
    shares: Mapping[str, float]

    def __call__(self, network: Floats, rows: Rows) -> Floats:
        """From the network's probabilities or numbers to the committee's."""
        opinions = self.opinions(self.link.from_users(network), rows)
        blended = np.sum([share * opinions[name] for name, share in self.shares.items()], axis=0)
        return self.link.for_users(blended)

    def opinions(self, network: Floats, rows: Rows) -> dict[str, Floats]:
        """Each member's expectations."""
        opinions = {NETWORK: network, CONSTANT: np.tile(self.constant, (len(network), 1))}
        effects = [
            effect(terms_of(self.columns[effect.place], effect.place, rows), len(network))
            for effect in self.effects
        ]
        recalled = None
        if self.history:
            keys, origins = (
                series_keys(self.columns, rows.raw),
                self.history.last_times(rows.instants),
            )
            recalled = self.history.recalled(keys, rows.instants, origins)
            opinions[LEVEL] = level = _where_known(recalled.level, network)
            opinions[LAST] = _where_known(recalled.spans[0], network)
            opinions[SEASON] = _where_known((recalled.seasons or [level])[0], level)
        for name, forest in self.forests.items():
            starts, inputs = self.starts_and_inputs(name, network, rows, effects, recalled)
            opinions[name] = self.link.expectations(starts + forest(inputs))
        return opinions

    def starts_and_inputs(
        self,
        name: str,
        network: Floats,
        rows: Rows,
        effects: Sequence[Floats],
        recalled: Recalled | None,
    ) -> tuple[Floats, Matrix]:
        """The scores that a forest adds to, and what it reads, in fitting as in predicting."""
        inputs = [features(self.columns, rows), *effects]
        starts = self.link.scores(np.tile(self.constant, (len(network), 1)))
        if name == CORRECTED:
            starts = self.link.scores(network)
            inputs.append(np.searchsorted(self.eras, rows.instants)[:, None])
        elif recalled:
            level = self._scores_of_means(recalled.level)
            inputs += [level, recalled.circumstances]
            inputs += [self._scores_of_means(each) - level for each in recalled.spans]
            for season, its_level in zip(recalled.seasons, recalled.seasons_levels, strict=True):
                inputs.append(self._scores_of_means(season) - self._scores_of_means(its_level))
            if self.link.is_number:
                starts = _where_known(level, self.link.scores(network))
        return sum(effects, starts), np.hstack([*inputs, starts[:, :1]], dtype=np.float32)

    def _scores_of_means(self, means: Floats) -> Floats:
        if self.link.is_number:
            return self.link.scores(means)
        return self.link.scores(means + _SMOOTHING * (self.constant - means))

    def without_idle_members(self) -> "Committee":
        """It predicts the same, and sooner."""
        forests = {name: each for name, each in self.forests.items() if name in self.shares}
        return replace(self, forests=forests, effects=self.effects if forests else [])

    def to_bytes(self) -> bytes:
        """All but the columns and the link, which a model's card has."""
        state = {
            "constant": self.constant,
            "eras": self.eras,
            "effects": [vars(effect) for effect in self.effects],
            "history": vars(self.history) if self.history else None,
            "forests": {
                name: {"splits": [vars(each) for each in forest.splits], "leaves": forest.leaves}
                for name, forest in self.forests.items()
            },
            "shares": dict(self.shares),
        }
        return packed(state)

    @classmethod
    def from_bytes(cls, content: bytes, columns: Sequence[ColumnFacts], link: Link) -> "Committee":
        state = unpacked(content)
        effects = [Effect(**each) for each in state["effects"]]
        history = History(**state["history"]) if state["history"] else None
        forests = {
            name: Forest([Splits(**each) for each in forest["splits"]], forest["leaves"])
            for name, forest in state["forests"].items()
        }
        constant, eras, shares = state["constant"], state["eras"], state["shares"]
        return cls(columns, link, constant, eras, effects, history, forests, shares)


def _where_known(values: Floats, otherwise: Floats) -> Floats:
    return np.where(np.isnan(values), otherwise, values)
