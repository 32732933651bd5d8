"""From a table's raw columns to finite inputs of about unit size, for any network.

A raw row has a float for each column: a number, NaN for a missing number, or a category's code.
The row's own time follows, as its phase in each known cycle and as a clock.
Exported models carry a copy of this module, so it imports nothing from the package.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ColumnFacts = Mapping[str, Any]
Matrix = NDArray[np.float32]

MOST_CATEGORIES = 2000
"""Over all columns. Rarer ones are treated like those never seen."""
_FARTHEST = 10.0
"""Standard deviations. One wild value must not swamp the other columns."""
_BINS, _MOST_BINS = 12, 2000
CYCLE_SECONDS = {"day": 86_400, "week": 604_800, "year": 31_556_952}
_HARMONICS = {"day": 4, "week": 3, "year": 2}


def time_columns(first: float, are_dates: bool) -> list[dict[str, Any]]:
    cycles = [{"name": name, "kind": "cycle"} for name in CYCLE_SECONDS] if are_dates else []
    return [*cycles, {"name": "time", "kind": "clock", "origin": first}]


def is_time(column: ColumnFacts) -> bool:
    return column["kind"] in ("cycle", "clock")


def is_for_trees(column: ColumnFacts) -> bool:
    """Whether the network is to do without it: a text, or a category with many values."""
    return column["kind"] == "words" or column.get("is_wide", False)


def raw_time(column: ColumnFacts, instants: NDArray[np.float64]) -> Matrix:
    if column["kind"] == "clock":
        return (instants - column["origin"]).astype(np.float32)
    return (instants / CYCLE_SECONDS[column["name"]] % 1).astype(np.float32)


def learn(columns: Sequence[ColumnFacts], rows: Matrix, rich: bool = False) -> list[dict[str, Any]]:
    """The columns, with the scaling and the vocabulary that these rows give them.

    Only a `rich` encoding has the time, and has each number's place among its quantiles.
    """
    counts = {
        index: np.bincount(rows[:, index].astype(np.int64))
        for index, column in enumerate(columns)
        if column["kind"] == "category" and not is_for_trees(column)
    }
    ranked = np.sort(np.concatenate([np.zeros(0), *counts.values()]))[::-1]
    too_rare = max(1, ranked[MOST_CATEGORIES]) if len(ranked) > MOST_CATEGORIES else 1
    bins = min(_BINS, _MOST_BINS // len(columns), 1 + len(rows) // 100) if rich else 0
    learnt = []
    for index, column in enumerate(columns):
        if index in counts:
            codes = np.flatnonzero(counts[index] > too_rare).tolist()
            facts = {"codes": codes, "values": [column["values"][c] for c in codes]}
        elif is_for_trees(column):
            facts = {"codes": [], "values": []}
        elif is_time(column):
            facts = _timing(column, np.unique(rows[:, -1]).astype(float)) if rich else {}
        else:
            facts = _scaling(rows[:, index], bins)
        learnt.append({**column, **facts})
    return learnt


def _scaling(column: Matrix, bins: int) -> dict[str, Any]:
    known = column[~np.isnan(column)].astype(np.float64)
    gaps = 0 < len(known) < len(column)
    if not len(known) or known.min() == known.max():
        return {"gaps": gaps, "linear": None, "compressed": None}
    low, median, high = np.quantile(known, [0.25, 0.5, 0.75]).tolist()
    deviation = float(known.std())
    spread = (high - low) / 1.35  # For a normal distribution, this is the deviation too.
    facts = {"gaps": gaps, "linear": [float(known.mean()), deviation]}
    if bins > 1:
        edges = np.unique(np.quantile(known, np.linspace(0, 1, bins + 1)))
        return facts | {"edges": edges.tolist()}
    # With long tails, dividing by the deviation squeezes most values together.
    return facts | {"compressed": [median, spread] if 0 < 1.5 * spread < deviation else None}


def _timing(column: ColumnFacts, clock: NDArray[np.float64]) -> dict[str, Any]:
    span = float(clock[-1] - clock[0])
    if column["kind"] == "clock":
        return {"span": [float(clock[0]), span or 1.0]}
    seconds, harmonics = CYCLE_SECONDS[column["name"]], _HARMONICS[column["name"]]
    # Less than two cycles cannot be told from a trend, and sparse times show only aliases.
    is_shown = span >= 2 * seconds and np.median(np.diff(clock)) < seconds / 3
    return {"harmonics": harmonics if is_shown else 0}


def width(columns: Sequence[ColumnFacts]) -> int:
    return Encoding(columns)(np.zeros((0, len(columns)), np.float32)).shape[1]


class Encoding:
    """Turns raw rows into inputs, for columns that `learn` has completed."""

    def __init__(self, columns: Sequence[ColumnFacts]) -> None:
        def facts(key: str) -> dict[int, Any]:
            """One fact of each column that has it, by the column's place in a raw row."""
            return {place: each[key] for place, each in enumerate(columns) if each.get(key)}

        self._linear = _Scaling(facts("linear"))
        self._compressed = _Scaling(facts("compressed"))
        self._clock = _Scaling(facts("span"))
        self._gap_places = np.array(list(facts("gaps")), int)
        self._code_places, self._codes = _one_input_each(facts("codes"))
        edges = facts("edges")
        self._bin_places, self._bin_starts = _one_input_each({p: e[:-1] for p, e in edges.items()})
        _, widths = _one_input_each({place: np.diff(each) for place, each in edges.items()})
        self._bin_widths = widths.clip(min=1e-30)
        turns = {place: range(1, count + 1) for place, count in facts("harmonics").items()}
        self._cycle_places, self._turns = _one_input_each(turns)

    def __call__(self, rows: Matrix) -> Matrix:
        angles = 2 * np.pi * (rows[:, self._cycle_places] * self._turns)
        parts: list[NDArray[Any]] = [
            self._linear(rows).clip(-_FARTHEST, _FARTHEST),
            np.arcsinh(self._compressed(rows)).clip(-_FARTHEST, _FARTHEST),
            np.isnan(rows[:, self._gap_places]),
            rows[:, self._code_places] == self._codes,
            self._filled_bins(rows),
            np.sin(angles),
            np.cos(angles),
            self._clock(rows),
        ]
        inputs = np.concatenate(parts, axis=1, dtype=np.float32)
        return inputs if inputs.shape[1] else np.zeros((len(rows), 1), np.float32)

    def _filled_bins(self, rows: Matrix) -> Matrix:
        """Piecewise-linear encoding (Gorishniy et al., 2022): how full each bin is, less a half."""
        filled = rows[:, self._bin_places]  # A large copy, so the rest works in place.
        filled -= self._bin_starts
        filled /= self._bin_widths
        filled.clip(0, 1, out=filled)
        filled -= 0.5
        filled[np.isnan(filled)] = 0
        return filled


class _Scaling:
    """Some columns of raw rows, each less its centre and in its unit. A gap becomes 0."""

    def __init__(self, centres_and_units: Mapping[int, Sequence[float]]) -> None:
        self._places = np.array(list(centres_and_units), int)
        self._centres, self._units = np.reshape(list(centres_and_units.values()), (-1, 2)).T

    def __call__(self, rows: Matrix) -> NDArray[np.float64]:
        return np.nan_to_num((rows[:, self._places] - self._centres) / self._units)


def _one_input_each(values_by_place: Mapping[int, Any]) -> tuple[NDArray[np.int64], Matrix]:
    """The columns' values end to end, and for each the place of its column in a raw row."""
    places = [place for place, values in values_by_place.items() for _ in values]
    values = [value for each in values_by_place.values() for value in each]
    return np.array(places, np.int64), np.array(values, np.float32)
