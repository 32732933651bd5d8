"""Finding the age from which a model's error is higher than it was."""

from itertools import pairwise

import numpy as np

from twa.fit.reading.table import Floats
from twa.fit.report.metrics import LabelledRows
from twa.fit.report.noise import ErrorLevel

_MAX_BANDS, _ROWS_IN_A_BAND = 6, 30


def age_bands(rows: LabelledRows) -> list[slice]:
    """A few spans of time with about as many rows each. Rows of one time stay together."""
    count = int(np.clip(len(rows) // _ROWS_IN_A_BAND, 1, _MAX_BANDS))
    changes = np.flatnonzero(np.diff(rows.instants)) + 1
    possible = np.concatenate([[0], changes, [len(rows)]])
    wanted = np.linspace(0, len(rows), count + 1)
    cuts = np.unique([possible[np.abs(possible - each).argmin()] for each in wanted])
    return [slice(start, stop) for start, stop in pairwise(cuts.tolist())]


def level_in(rows: LabelledRows, outputs: Floats, part: slice) -> ErrorLevel:
    return ErrorLevel.of(rows.only(part), outputs[part])


def decay_onset(
    earlier: ErrorLevel, rows: LabelledRows, outputs: Floats, bands: list[slice]
) -> slice | None:
    """The rows from the first band that seems worse, if together they are clearly worse."""
    for band in bands:
        rest = slice(band.start, len(rows))
        seems_worse = level_in(rows, outputs, band).seems_worse_than(earlier)
        if seems_worse and level_in(rows, outputs, rest).is_worse_than(earlier):
            return rest
    return None


def before_decay(validation: ErrorLevel, rows: LabelledRows, outputs: Floats) -> slice:
    """The rows up to the age at which a refit is advised, or else all of them."""
    first, *later = bands = age_bands(rows)
    since_validation = decay_onset(validation, rows, outputs, bands)
    since_first = decay_onset(level_in(rows, outputs, first), rows, outputs, later)
    if since_validation and since_validation.start == 0:
        return first if since_first else slice(0, len(rows))
    worse = since_validation or since_first
    return slice(0, worse.start if worse else len(rows))
