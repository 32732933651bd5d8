"""Calendar columns, such as a month or a year, which differ in later rows without any drift."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from twa.fit.reading.table import Floats
from twa.fit.report.drift import Values

_DAY = 86_400


def calendar_columns(columns: Mapping[str, Values], instants: Floats, are_dates: bool) -> list[str]:
    """The names of the columns that only restate their rows' time."""
    counters = [instants]
    cycles: list[tuple[Floats, float]] = []
    if are_dates:
        dates = pd.DatetimeIndex(instants.astype("datetime64[s]"))
        iso = dates.isocalendar()
        fields = dates.year, dates.quarter, dates.month, dates.day, dates.day_of_year, dates.hour
        counters += [np.asarray(each, float) for each in (*fields, iso.week, iso.year)]
        cycles = [
            (np.asarray(dates.month), 365 * _DAY),
            (np.asarray(dates.day_of_week), 7 * _DAY),
            (np.asarray(dates.hour), _DAY),
        ]
    span = float(np.ptp(instants))

    def is_calendar(values: Values) -> bool:
        numbers, count = values.numbers, len(np.unique(values.numbers))
        if count < 2 or np.isnan(numbers).any():
            return False
        if values.names is None and any(np.ptp(numbers - each) < 1e-6 for each in counters):
            return True
        # Names of months, or a season. Within one cycle, only a value for each step is proof.
        return any(
            pd.Series(numbers).groupby(steps).nunique().max() == 1
            and (span >= 1.5 * length or (values.names and count == len(np.unique(steps))))
            for steps, length in cycles
            if count <= 24
        )

    return [name for name, values in columns.items() if is_calendar(values)]
