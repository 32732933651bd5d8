"""Placeholders among numeric labels: all nines, such as 999999 or -9999, and far from the rest."""

import re
from collections.abc import Sequence

import numpy as np

from twa.fit.columns.cells import matched
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Floats, Mask, Table

_ALL_NINES = re.compile(r"-?9{2,}(\.9+)?")
_LEAP = 5
"""How many times as far from the median a placeholder is as any other label on its side."""


def placeholders(
    table: Table, labels: Floats, roles: Roles, notes: list[str], usual: Sequence[float] = ()
) -> Mask:
    """The rows whose label is a placeholder. `usual` are labels that a model is known to expect."""
    large = np.unique(labels[np.abs(labels) >= 99])
    whole = np.floor(np.abs(large))
    likely = large[(whole + 1) % 100 == 0].tolist()
    nines = [each for each in likely if _ALL_NINES.fullmatch(f"{each:.15g}")]
    others = np.append(labels[~np.isnan(labels) & ~np.isin(labels, nines)], usual)
    if not nines or len(np.unique(others)) < 2 or matched(roles.keep, [roles.label]):
        return np.zeros(len(labels), bool)

    low, median, high = np.quantile(others, [0, 0.5, 1])
    lowest, highest = median - _LEAP * (median - low), median + _LEAP * (high - median)
    is_placeholder = np.isin(labels, nines) & ((labels < lowest) | (labels > highest))
    if is_placeholder.any():
        cells = table.quoted(roles.label, is_placeholder)
        advice = "" if usual else f" To learn from them, name '{roles.label}' in --keep."
        notes.append(f"Taken as gaps, all nines and far from all other labels: {cells}.{advice}")
    return is_placeholder
