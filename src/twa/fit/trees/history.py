"""The past labels of each series, and the lag features that they give at any origin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twa.data.encoding import ColumnFacts, Matrix
from twa.fit.trees.effects import Indices, lookup
from twa.fit.trees.links import Floats

_SEASONS = 4
"""The number of earlier cycles that are averaged."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def series_keys(columns: Sequence[ColumnFacts], raw: Matrix) -> Indices:
    """A hash for each row of the codes that tell its series apart."""
    keys = np.zeros(len(raw), np.uint64)
    for place, column in enumerate(columns):
        if column.get("is_series"):
            keys = (keys + (raw[:, place] + 2).astype(np.uint64)) * _HASH_MULTIPLIER
    return keys.view(np.int64)


@dataclass(frozen=True)
class LagFeatures:
    """Mean targets from the past of each row's series, or NaN where it has no past."""

    level: Floats
    """The series' mean target over its last few steps, rounded up to whole seasons."""
    spans: list[Floats]
    """The means over shorter and longer windows. The first is the last value alone."""
    seasons: list[Floats]
    """Two means for each cycle at the row's phase: in the last cycle, and in the last few."""
    season_levels: list[Floats]
    """The means over the whole cycles that each of `seasons` comes from."""
    context: Floats
    """The row's distance ahead, the time since the series' last row, and its number of rows."""


@dataclass(frozen=True)
class History:
    """Running sums of targets: an entry for each series and time, after an empty one per series.

    Series count from 1, and 0 is any new one. An entry's key is its series' number times `stride`,
    plus the number of its time.
    """

    series: Indices
    times: Floats
    keys: Indices
    sums: Floats
    """The sum of the series' targets up to each entry."""
    counts: Floats
    """The number of the series' rows up to each entry."""
    step: float
    """The usual time between a series' entries."""
    cycles: list[float]
    """The lengths of the cycles that the times cover, shortest first."""
    level_span: int
    """The number of steps that `LagFeatures.level` averages."""

    @property
    def stride(self) -> int:
        return len(self.times) + 1

    def last_times(self, instants: Floats) -> Floats:
        """The last known time before each instant, or else one step before the first."""
        return np.append(self.times[0] - self.step, self.times)[
            np.searchsorted(self.times, instants)
        ]

    def lags(self, series_keys: Indices, instants: Floats, origins: Floats) -> LagFeatures:
        """The lag features of rows at `instants`, from labels at or before their `origins`."""
        own_keys = lookup(self.series, series_keys) * self.stride
        empty = np.searchsorted(self.keys, own_keys)

        def entries(times: Floats) -> Indices:
            known = np.searchsorted(self.times, np.minimum(times, origins), side="right")
            return np.searchsorted(self.keys, own_keys + known, side="right") - 1

        last = entries(origins)

        def over_latest(count: int) -> Floats:
            return self._mean([(np.maximum(last - count, empty), last)])

        seasons, season_levels = [], []
        for cycle in self.cycles:
            # A year's season is a whole week, so that the weekday does not come into it.
            reach = max(self.step, cycle / 52) / 2
            cycles_back = np.maximum(1, np.ceil((instants - origins - reach) / cycle))
            centres = [instants - (cycles_back + k) * cycle for k in range(_SEASONS)]
            windows = [(entries(centre - reach), entries(centre + reach)) for centre in centres]
            for count in 1, _SEASONS:
                seasons.append(self._mean(windows[:count]))
                start = entries(origins - count * cycle + self.step / 2)
                season_levels.append(self._mean([(start, last)]))

        span = self.level_span
        spans = [over_latest(count) for count in (1, span // 4, span // 2, 2 * span, 4 * span)]
        last_time = np.append(np.nan, self.times)[self.keys[last] % self.stride]
        context = [instants - origins, origins - last_time, self.counts[last]]
        return LagFeatures(
            over_latest(span), spans, seasons, season_levels, np.column_stack(context)
        )

    def _mean(self, windows: Sequence[tuple[Indices, Indices]]) -> Floats:
        """The mean target over some windows, each from after its first entry up to its second."""
        sums = np.sum([self.sums[end] - self.sums[start] for start, end in windows], axis=0)
        counts = np.sum([self.counts[end] - self.counts[start] for start, end in windows], axis=0)
        return sums / np.where(counts > 0, counts, np.nan)[:, None]
