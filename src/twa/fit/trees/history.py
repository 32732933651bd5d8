"""Each series' own labels, and what was known of them at any earlier time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from twa.data.encoding import ColumnFacts, Matrix
from twa.fit.trees.effects import Indices, numbered
from twa.fit.trees.links import Floats

_SEASONS = 4
"""How many earlier cycles are averaged."""
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def series_keys(columns: Sequence[ColumnFacts], raw: Matrix) -> Indices:
    """For each row, a hash of the codes that tell its series apart."""
    keys = np.zeros(len(raw), np.uint64)
    for place, column in enumerate(columns):
        if column.get("is_series"):
            keys = (keys + (raw[:, place] + 2).astype(np.uint64)) * _HASH_MULTIPLIER
    return keys.view(np.int64)


@dataclass(frozen=True)
class Recalled:
    """Mean targets from the past of each row's series. They are NaN where it has none."""

    level: Floats
    """Over its latest few times, which make whole cycles."""
    spans: list[Floats]
    """Over shorter and longer stretches. The first is its last time alone."""
    seasons: list[Floats]
    """For each cycle: at the row's point of it the last time, and the last few times."""
    seasons_levels: list[Floats]
    """Over the whole cycles that each of `seasons` comes from."""
    circumstances: Floats
    """How far ahead the row lies, how long the series has been silent, and its number of rows."""


@dataclass(frozen=True)
class History:
    """An entry for each series and time, after an empty one for each series.

    Series count from 1, and 0 is any new one. An entry's key is its series' number times `stride`,
    plus the number of its time.
    """

    series: Indices
    times: Floats
    keys: Indices
    sums: Floats
    """Of the series' targets up to each entry."""
    counts: Floats
    """Of its rows, likewise."""
    step: float
    """The usual time between a series' entries."""
    cycles: list[float]
    """The lengths of those that the times show, shortest first."""
    level_span: int

    @property
    def stride(self) -> int:
        return len(self.times) + 1

    def last_times(self, instants: Floats) -> Floats:
        """For each, the last of its times that is earlier, or else one step before the first."""
        return np.append(self.times[0] - self.step, self.times)[
            np.searchsorted(self.times, instants)
        ]

    def recalled(self, series_keys: Indices, instants: Floats, origins: Floats) -> Recalled:
        """For rows at `instants`, from the labels at or before their `origins` alone."""
        own_keys = numbered(self.series, series_keys) * self.stride
        empty = np.searchsorted(self.keys, own_keys)

        def entries(times: Floats) -> Indices:
            known = np.searchsorted(self.times, np.minimum(times, origins), side="right")
            return np.searchsorted(self.keys, own_keys + known, side="right") - 1

        last = entries(origins)

        def over_latest(count: int) -> Floats:
            return self._mean([(np.maximum(last - count, empty), last)])

        seasons, seasons_levels = [], []
        for cycle in self.cycles:
            # A year's season is a whole week, so that the weekday does not come into it.
            reach = max(self.step, cycle / 52) / 2
            cycles_back = np.maximum(1, np.ceil((instants - origins - reach) / cycle))
            centres = [instants - (cycles_back + k) * cycle for k in range(_SEASONS)]
            windows = [(entries(centre - reach), entries(centre + reach)) for centre in centres]
            for count in 1, _SEASONS:
                seasons.append(self._mean(windows[:count]))
                start = entries(origins - count * cycle + self.step / 2)
                seasons_levels.append(self._mean([(start, last)]))

        span = self.level_span
        spans = [over_latest(count) for count in (1, span // 4, span // 2, 2 * span, 4 * span)]
        last_time = np.append(np.nan, self.times)[self.keys[last] % self.stride]
        circumstances = [instants - origins, origins - last_time, self.counts[last]]
        return Recalled(
            over_latest(span), spans, seasons, seasons_levels, np.column_stack(circumstances)
        )

    def _mean(self, windows: Sequence[tuple[Indices, Indices]]) -> Floats:
        """Each window has the entries after its first, up to its second."""
        sums = np.sum([self.sums[end] - self.sums[start] for start, end in windows], axis=0)
        counts = np.sum([self.counts[end] - self.counts[start] for start, end in windows], axis=0)
        return sums / np.where(counts > 0, counts, np.nan)[:, None]
