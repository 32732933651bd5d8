"""From which age on a model's error is higher than it was."""

from itertools import pairwise

import numpy as np

from twa.fit.reading.table import Floats
from twa.fit.report.labelled import Labelled
from twa.fit.report.noise import Level

_MOST_BANDS, _ROWS_IN_A_BAND = 6, 30


def bands_of(rows: Labelled) -> list[slice]:
    """A few stretches of time with about as many rows each. Rows of one time stay together."""
    count = int(np.clip(len(rows) // _ROWS_IN_A_BAND, 1, _MOST_BANDS))
    changes = np.flatnonzero(np.diff(rows.instants)) + 1
    possible = np.concatenate([[0], changes, [len(rows)]])
    wanted = np.linspace(0, len(rows), count + 1)
    cuts = np.unique([possible[np.abs(possible - each).argmin()] for each in wanted])
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist())]


def level_in(rows: Labelled, outputs: Floats, part: slice) -> Level:
    return Level.of(rows.only(part), outputs[part])


def onset(earlier: Level, rows: Labelled, outputs: Floats, bands: list[slice]) -> slice | None:
    """The rows from the first band that seems worse, if together they are clearly worse."""
    for band in bands:
        rest = slice(band.start, len(rows))
        seems_worse = level_in(rows, outputs, band).seems_worse_than(earlier)
        if seems_worse and level_in(rows, outputs, rest).is_worse_than(earlier):
            return rest
    return None


def before_decay(fresh: Level, rows: Labelled, outputs: Floats) -> slice:
    """The rows up to the age at which a refit is advised, or else all of them."""
    first, *later = bands = bands_of(rows)
    since_fresh = onset(fresh, rows, outputs, bands)
    since_first = onset(level_in(rows, outputs, first), rows, outputs, later)
    if since_fresh and since_fresh.start == 0:
        return first if since_first else slice(0, len(rows))
    worse = since_fresh or since_first
    return slice(0, worse.start if worse else len(rows))
