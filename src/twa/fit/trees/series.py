"""Building the `History` of a table's series, and the lag features that trees are fitted on."""

import math

import numpy as np
import pandas as pd

from twa.data.encoding import CYCLE_SECONDS
from twa.fit.trees.effects import Indices
from twa.fit.trees.history import History, LagFeatures
from twa.fit.trees.links import Floats

_MIN_LEVEL_SPAN, _MAX_LEVEL_SPAN, _DEFAULT_LEVEL_SPAN = 8, 60, 12


def build_history(
    series_keys: Indices, instants: Floats, targets: Floats, are_dates: bool
) -> History:
    series, series_numbers = np.unique(series_keys, return_inverse=True)
    times, time_numbers = np.unique(instants, return_inverse=True)
    stride = len(times) + 1

    rows = pd.DataFrame(targets).assign(count=1.0)
    entries = rows.groupby((series_numbers + 1) * stride + time_numbers + 1).sum()
    step = _usual_step(entries.index.to_numpy(), times)
    empty_keys = np.arange(len(series) + 1) * stride
    entries = entries.reindex(np.union1d(entries.index, empty_keys), fill_value=0)
    # Each series has its own running sums, so that none rounds away another's small numbers.
    running = entries.groupby(entries.index // stride).cumsum().to_numpy()

    lengths = CYCLE_SECONDS.values() if are_dates else ()
    cycles = [float(each) for each in lengths if 3 * step < each < (times[-1] - times[0]) / 1.5]
    keys, sums, counts = entries.index.to_numpy(), running[:, :-1], running[:, -1]
    return History(series, times, keys, sums, counts, step, cycles, _level_span(step, cycles))


def _usual_step(keys: Indices, times: Floats) -> float:
    """The median time between a series' entries."""
    series, time_numbers = np.divmod(keys, len(times) + 1)
    steps = np.diff(times[time_numbers - 1])[np.diff(series) == 0]
    return float(np.median(steps)) if len(steps) else 1.0


def _level_span(step: float, cycles: list[float]) -> int:
    """The steps in a few whole turns of the shortest cycle, so that a level has no season."""
    in_a_cycle = round(cycles[0] / step) if cycles else _DEFAULT_LEVEL_SPAN
    if in_a_cycle > _MAX_LEVEL_SPAN:
        return _DEFAULT_LEVEL_SPAN
    return in_a_cycle * math.ceil(_MIN_LEVEL_SPAN / in_a_cycle)


def lags_from_random_origins(
    history: History,
    keys: Indices,
    instants: Floats,
    horizon: float,
    generator: np.random.Generator,
) -> LagFeatures:
    """Each row's lag features at a random earlier origin, up to `horizon` before the row."""
    most_steps = max(1, round(horizon / history.step))
    steps_back = generator.integers(1, most_steps, len(instants), endpoint=True)
    # Months are uneven, so it aims between two steps, and takes the last time before that.
    origins = instants - (steps_back - 0.5) * history.step
    return history.lags(keys, instants, history.last_times(origins))
