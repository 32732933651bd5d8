"""How the values of a column are spread, and how far later ones have moved from that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc, erf

from twa.fit.reading.table import Floats
from twa.fit.report.wording import figure, quoted

_BINS, _MOST_CATEGORIES = 10, 30
_LEAST_SIZE, _CHANCE = 0.1, 1e-4
_LEAST_IMPORTANCE = 0.05
"""So that a large drift still shows in a column that seems not to matter."""


@dataclass(frozen=True)
class Values:
    """Numbers with NaN for a gap, or the codes of categories with these `names`."""

    numbers: Floats
    names: Mapping[int, str] | None = None


@dataclass(frozen=True)
class Drift:
    name: str
    size: float
    """The share of the rows that would have to change for the spread to be as it was."""
    is_clear: bool
    change: str
    """In words."""


@dataclass(frozen=True)
class Spread:
    """The last bin has the gaps among numbers, or all the other categories."""

    counts: list[int]
    edges: list[float] = field(default_factory=list)
    quantiles: list[float] = field(default_factory=list)
    codes: list[int] = field(default_factory=list)
    names: list[str] | None = None
    """Those of the `codes`. None for numbers."""

    @classmethod
    def of(cls, values: Values) -> "Spread":
        if values.names is None:
            known = values.numbers[~np.isnan(values.numbers)]
            levels = np.arange(1, _BINS) / _BINS
            edges = np.unique(np.quantile(known, levels, method="lower")) if len(known) else known
            return cls(_in_ranges(values, edges.tolist()), edges.tolist(), _quantiles(values))
        codes, counts = np.unique(values.numbers.astype(np.int64), return_counts=True)
        commonest = codes[np.argsort(-counts, kind="stable")].tolist()
        kept = [code for code in commonest if code in values.names][:_MOST_CATEGORIES]
        return cls(_in_categories(values, kept), codes=kept, names=[values.names[k] for k in kept])

    def drift(self, name: str, later: Values) -> Drift:
        if self.names is None:
            counts = np.array([self.counts, _in_ranges(later, self.edges)])
        else:
            counts = np.array([self.counts, _in_categories(later, self.codes)])
        before, after = counts / counts.sum(axis=1, keepdims=True)
        size = float(np.abs(after - before).sum() / 2)
        is_clear = size >= _LEAST_SIZE and _chance_of(counts) < _CHANCE
        return Drift(name, size, is_clear, self._change(before, after, later))

    def _change(self, before: Floats, after: Floats, later: Values) -> str:
        def share(subject: str, place: int) -> str:
            return f"{subject} went from {before[place]:.1%} to {after[place]:.1%} of the rows"

        moves = np.abs(after - before)
        if self.names is not None:
            place = len(moves) - 1 - int(moves[::-1].round(9).argmax())  # The rarer of equals.
            return share([*map(quoted, self.names), "new or rare values"][place], place)
        now = _quantiles(later)
        if not (now and self.quantiles) or moves[-1] > moves.sum() / 4:
            return share("gaps", -1)
        was, became = (f"{figure(low)} to {figure(high)}" for low, _, high in (self.quantiles, now))
        if abs(now[1] - self.quantiles[1]) > (self.quantiles[2] - self.quantiles[0]) / 20:
            return f"the median went from {figure(self.quantiles[1])} to {figure(now[1])}"
        if was == became:
            return f"most values still lie from {was}"
        return f"most values lay from {was}, and now from {became}"


def drift_of_share(name: str, spread: Spread, later: Values) -> Drift:
    """For classes, where a rare one may double or vanish while few rows change."""
    drift = spread.drift(name, later)
    counts = np.array([spread.counts, _in_categories(later, spread.codes)])
    before, after = counts / counts.sum(axis=1, keepdims=True)
    has_jumped = (np.maximum(before, after) > 1.5 * np.minimum(before, after)).any()
    is_clear = drift.is_clear or bool(has_jumped and _chance_of(counts) < _CHANCE)
    return Drift(name, drift.size, is_clear, drift.change)


def drift_of_mean(name: str, mean: float, deviation: float, later: Values) -> Drift:
    """Where only these two are known of the past. Its size is that for two bell curves."""
    known = later.numbers[~np.isnan(later.numbers)]
    if not len(known):
        return Drift(name, 1.0, True, "it is all gaps")
    shift = abs(known.mean() - mean) / deviation
    size = float(erf(shift / 8**0.5))
    is_clear = size >= _LEAST_SIZE and chdtrc(1, shift**2 * len(known)) < _CHANCE
    change = f"the mean went from {figure(mean)} to {figure(known.mean())}"
    return Drift(name, size, bool(is_clear), change)


def ranked(drifts: Iterable[Drift], importance: Mapping[str, float]) -> list[Drift]:
    """The clear ones first, and among them those that are large in a column that matters."""
    total = sum(max(0.0, each) for each in importance.values()) or 1.0

    def urgency(drift: Drift) -> tuple[bool, float]:
        share = max(0.0, importance.get(drift.name, 0.0)) / total
        return drift.is_clear, drift.size * (share + _LEAST_IMPORTANCE)

    return sorted(drifts, key=urgency, reverse=True)


def _quantiles(values: Values) -> list[float]:
    known = values.numbers[~np.isnan(values.numbers)]
    return np.quantile(known, [0.05, 0.5, 0.95]).tolist() if len(known) else []


def _in_ranges(values: Values, edges: Sequence[float]) -> list[int]:
    """Each edge is a bin of its own, since many rows may have just that value."""
    bins = sum(np.searchsorted(edges, values.numbers, side) for side in ("left", "right"))
    gaps = 2 * len(edges) + 1
    return np.bincount(np.where(np.isnan(values.numbers), gaps, bins), minlength=gaps + 1).tolist()


def _in_categories(values: Values, codes: Sequence[int]) -> list[int]:
    counts = [int((values.numbers == code).sum()) for code in codes]
    return [*counts, len(values.numbers) - sum(counts)]


def _chance_of(counts: Floats) -> float:
    """That two samples of one spread differ so much, by the G-test."""
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    misfit = 2 * (counts * np.log(np.maximum(counts, 1) / expected)).sum()
    return float(chdtrc(max(1, counts.shape[1] - 1), misfit))
