"""Wild labels: a few numbers that are far from all others, such as a placeholder of 999999."""

import numpy as np

from twa.fit.columns.cells import matched
from twa.fit.reading.description import Roles
from twa.fit.reading.table import Floats, Mask, Table, distinct

_MOST_SHARE = 0.01
_LEAP = 5
"""How many times as far from the median a wild label is as any ordinary one."""


def wild_labels(table: Table, labels: Floats, roles: Roles, notes: list[str]) -> Mask:
    """The rows whose labels lie past a leap in the sorted labels. A long tail is left whole."""
    distances = np.nan_to_num(np.abs(labels - np.nanmedian(labels)))
    # Where most labels are equal, as claims of 0 are, only the others show what is ordinary.
    most = int(_MOST_SHARE * np.count_nonzero(distances))
    furthest = np.sort(distances)[::-1][: most + 1]
    leaps = np.flatnonzero(furthest[:-1] > _LEAP * furthest[1:])
    if not len(leaps) or matched(roles.keep, [roles.label]):
        return np.zeros(len(labels), bool)
    is_wild: Mask = distances >= furthest[leaps[-1]]
    for name in table.names:
        if name not in (roles.label, roles.time):
            is_wild &= ~_usual_for_their_kind(table, name, is_wild)
    if is_wild.any():
        notes.append(
            f"Taken as gaps, far from all other labels: {table.quoted(roles.label, is_wild)}. "
            f"To learn from them, name '{roles.label}' in --keep."
        )
    return is_wild


def _usual_for_their_kind(table: Table, name: str, is_wild: Mask) -> Mask:
    """The rows of a value that mostly has such labels, as one giant among many shops does."""
    _, values = distinct(table.column(name))
    wild, whole = np.bincount(values, is_wild), np.bincount(values)
    is_usual: Mask = (wild >= 3) & (wild > whole / 2)
    return is_usual[values]
