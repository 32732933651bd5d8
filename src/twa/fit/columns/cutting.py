"""The division of a table's times into periods.

The `border` is the instant from which rows are held out, if the user gave one.
"""

from itertools import pairwise
from typing import Literal, get_args

import numpy as np

from twa.errors import UserError
from twa.fit.columns.periods import (
    Period,
    Periods,
    as_time,
    calendar_names,
    calendar_starts,
    calendar_times,
)
from twa.fit.columns.times import read_moment, time_text
from twa.fit.reading import limits
from twa.fit.reading.description import CalendarUnit
from twa.fit.reading.table import Floats, Indices, counted

_Division = CalendarUnit | Literal["value"] | int
"""A calendar unit, a period for each different time, or a number of periods of equal size."""
FEWEST_ROWS = 20
"""The size below which a period is joined to a neighbour, unless most are that small."""


def cut(
    instants: Floats,
    format: str,
    period: CalendarUnit | int | None,
    test_from: str | None,
    notes: list[str],
    zone: str,
) -> Periods:
    """The periods of these instants, by `period` or else by a division that suits them."""
    instants = np.sort(instants)
    if instants[0] == instants[-1]:
        raise UserError(
            f"Every row has the time {time_text(instants[0], format)}, so there is no later period."
        )
    border = None if test_from is None else _border(instants, format, zone, test_from)
    division = period or _suitable_division(instants, format, border)
    if isinstance(division, int):
        found = _in_equal_shares(instants, format, division, border, notes)
    elif division == "value":
        found = _by_value(instants, format)
    else:
        found = _by_calendar(instants, format, division, border, notes)

    past, held_out = _without_tiny(_split_at(border, found, instants), notes)
    periods = (*past, *held_out)
    limits.check(len(periods), limits.PERIODS, "periods", "Choose a longer --period.")
    if len(periods) < 2:
        raise UserError("All rows fall into one period. Choose a shorter --period.")
    return Periods(
        unit="share" if isinstance(division, int) else division,
        time_format=format,
        zone=zone,
        each=periods,
        end=instants[-1],
        held_out=len(held_out),
    )


def _border(instants: Floats, format: str, zone: str, test_from: str) -> float:
    border = read_moment(test_from, format, "--test-from", zone)
    if not instants[0] < border <= instants[-1]:
        raise UserError(
            f"--test-from {test_from} leaves no rows on one side: the times run from "
            f"{time_text(instants[0], format)} to {time_text(instants[-1], format)}."
        )
    return border


def _suitable_division(instants: Floats, format: str, border: float | None) -> _Division:
    """The longest calendar unit that gives enough periods to show a trend, if there is one."""
    different = np.unique(instants)
    enough = min(int(np.clip(len(instants) // 100, 4, 12)), len(different))
    units = () if format == "number" else get_args(CalendarUnit)
    for unit in units:
        starts = np.unique(calendar_starts(different, unit))
        if not enough <= len(starts) <= 100:
            continue
        if border is None:
            return unit
        if _is_between_periods(border, different, unit) and (starts < border).sum() >= 2:
            return unit
    return "value" if len(different) <= 5 * enough else enough


def _is_between_periods(border: float, instants: Floats, unit: CalendarUnit) -> bool:
    """Whether the last row before the border and the next row lie in different periods."""
    row = np.searchsorted(instants, border)
    before, after = calendar_starts(instants[row - 1 : row + 1], unit)
    return bool(before != after)


def _by_calendar(
    instants: Floats, format: str, unit: CalendarUnit, border: float | None, notes: list[str]
) -> list[Period]:
    if format == "number":
        raise UserError(
            f"--period {unit} needs dates, but the times are plain numbers. Give a number of "
            "periods, or say what the numbers are with --time-format year, epoch or excel."
        )
    if border is not None and not _is_between_periods(border, instants, unit):
        start = calendar_starts(np.array([border]), unit)[0]
        raise UserError(
            f"--test-from falls inside a {unit}. Give its start, {time_text(start, format)}, "
            "or a shorter --period."
        )
    starts, counts = np.unique(calendar_starts(instants, unit), return_counts=True)
    ends = calendar_starts(starts, unit, later=1)[:-1]
    gap_starts = ends[ends != starts[1:]]
    if len(gap_starts):
        _, title = calendar_names(gap_starts[0], unit)
        notes.append(
            f"Empty {unit}s are skipped: the data has {counted(len(gap_starts), 'gap')}, "
            f"the first at {title}."
        )
    periods = []
    for start, time, rows in zip(starts, calendar_times(starts, unit), counts, strict=True):
        name, title = calendar_names(start, unit)
        periods.append(Period(name=name, title=title, start=start, time=time, rows=rows))
    return periods


def _by_value(instants: Floats, format: str) -> list[Period]:
    periods = _numbered_periods(instants, format, _rows_with_a_new_time(instants))
    if all(period.title.isdecimal() for period in periods):
        return [period.model_copy(update={"name": period.title}) for period in periods]
    return periods


def _in_equal_shares(
    instants: Floats, format: str, count: int, border: float | None, notes: list[str]
) -> list[Period]:
    """Periods of about equal size. Each cut moves to the nearest change of time."""
    limits.check(count, limits.PERIODS, "periods", "Choose a lower --period.")
    cuts = changes = _rows_with_a_new_time(instants)
    if count <= len(changes):
        midpoints = (changes[:-1] + changes[1:]) / 2
        cuts = np.unique(changes[np.searchsorted(midpoints, _even_cuts(instants, count, border))])
    if len(cuts) + 1 < count:
        notes.append(f"Many rows share a time, so there are {len(cuts) + 1} periods, not {count}.")
    return _numbered_periods(instants, format, cuts)


def _even_cuts(instants: Floats, count: int, border: float | None) -> Floats:
    """The rows at which periods of equal size would start. The border is one of them."""
    rows = len(instants)
    if border is None:
        return np.linspace(0, rows, count + 1)[1:-1]
    border_row = np.searchsorted(instants, border)
    count_before = int(np.clip(round(count * border_row / rows), 1, count - 1))
    before = np.linspace(0, border_row, count_before + 1)
    after = np.linspace(border_row, rows, count - count_before + 1)
    return np.concatenate([before[1:], after[1:-1]])


def _rows_with_a_new_time(instants: Floats) -> Indices:
    return np.flatnonzero(np.diff(instants)) + 1


def _numbered_periods(instants: Floats, format: str, cuts: Indices) -> list[Period]:
    """Periods numbered from 1. `cuts` are the rows at which the second and later ones start."""
    return [
        Period(
            name=str(number),
            title=time_text(instants[first], format),
            start=instants[first],
            time=float(as_time((instants[first] + instants[end - 1]) / 2, format)),
            rows=end - first,
        )
        for number, (first, end) in enumerate(pairwise([0, *cuts.tolist(), len(instants)]), 1)
    ]


def _split_at(border: float | None, periods: list[Period], instants: Floats) -> list[list[Period]]:
    """The periods before the border, and those from it on."""
    if border is None:
        return [periods, []]
    first_held_out = instants[np.searchsorted(instants, border)]
    index = sum(period.start <= first_held_out for period in periods) - 1
    return [periods[:index], periods[index:]]


def _without_tiny(sides: list[list[Period]], notes: list[str]) -> list[list[Period]]:
    """Each side's periods, with tiny ones joined to the next. The largest gives the name."""
    typical = np.median([period.rows for side in sides for period in side])
    fewest = min(FEWEST_ROWS, max(2, float(typical) / 2))
    moves: list[str] = []

    def joined(group: list[Period]) -> Period:
        largest = max(group, key=lambda period: period.rows)
        for period in group:
            if period is not largest:
                moves.append(f"{period.title} ({period.rows}) to {largest.title}")
        return largest.model_copy(update={"start": group[0].start, "rows": _rows(group)})

    result = [[joined(group) for group in _groups(side, fewest)] for side in sides]
    if moves:
        more = f", and {len(moves) - 4:,} more" if len(moves) > 4 else ""
        notes.append(f"Periods with few rows are joined to others: {', '.join(moves[:4])}{more}.")
    return result


def _groups(periods: list[Period], fewest: float) -> list[list[Period]]:
    """Runs of periods with at least so many rows. A last run with fewer joins the one before."""
    groups: list[list[Period]] = []
    for period in periods:
        if groups and _rows(groups[-1]) < fewest:
            groups[-1].append(period)
        else:
            groups.append([period])
    if len(groups) > 1 and _rows(groups[-1]) < fewest:
        last = groups.pop()
        groups[-1] += last
    return groups


def _rows(periods: list[Period]) -> int:
    return sum(period.rows for period in periods)
