"""Seeing that a table holds many series, each with one row at a time."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from twa.data.encoding import Matrix
from twa.fit.columns.rows import DatedRows

_MOST_TRIED = 8
"""Of the columns, those with the most values."""
_FEWEST_TIMES = 4
"""That a series must have on average."""


def series_advice(codes: Mapping[str, Matrix], rows: DatedRows) -> list[str]:
    """A note, if up to three of these categories and the time identify every row."""
    table = pd.DataFrame(codes)
    rows_at_a_time = np.unique(rows.instants, return_counts=True)[1]
    if np.median(rows_at_a_time) < 2:  # The time alone all but identifies them.
        return []
    counts = table.nunique().sort_values(ascending=False, kind="stable")[:_MOST_TRIED]
    for size in (1, 2, 3):
        for names in map(list, combinations(counts.index, size)):
            if counts[names].prod() < rows_at_a_time.max():
                continue
            series = table.groupby(names).ngroup()
            is_long = len(table) >= _FEWEST_TIMES * (series.max() + 1)
            if is_long and pd.MultiIndex.from_arrays([series, rows.instants]).is_unique:
                listed = " ".join(name for name in codes if name in names)
                return [
                    f"The rows form {series.max() + 1:,} series, each with one row at a time. "
                    f"To use each one's own history, add --series {listed}."
                ]
    return []
