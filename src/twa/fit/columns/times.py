"""The time column as instants: dates as seconds since 1970, or plain numbers as they are."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.errors import UserError
from twa.fit.columns.cells import GAPS, number
from twa.fit.columns.dates import NUMERIC, YEAR, TimeCells, has_clock, iso_timestamps, seconds_of
from twa.fit.columns.numbers import read_numbers
from twa.fit.columns.time_formats import (
    ORDERS,
    flag_for,
    format_of,
    is_half_swapped,
    is_pattern,
    read_odd_cells,
    within,
)
from twa.fit.columns.zones import in_zone, moment_in_zone
from twa.fit.reading.table import (
    Floats,
    Mask,
    Table,
    as_text,
    counted,
    drawn_positions,
    is_date,
    is_filled,
    is_number,
)

if TYPE_CHECKING:  # An export runs this module without pydantic.
    from twa.fit.reading.description import Reading

_NAMED_FORMATS = (*NUMERIC, *ORDERS, "date")
_PLACEHOLDERS = np.array(
    ["1753", "1899-12-30", "1899-12-31", "1900", "1970", "2099-12-31"], "M8[s]"
).astype(float)
"""The dates that databases and spreadsheets write for a gap."""


def read_times(
    table: Table, name: str, reading: "Reading", notes: list[str], usual: str | None = None
) -> tuple[Floats, str]:
    """A column's instants or NaN, and its --time-format. `usual` is the format of earlier data."""
    given, cells = reading.time_format, table.column(name)
    if given and "%" not in given and given not in _NAMED_FORMATS:
        raise UserError(
            f"--time-format takes a pattern such as %d/%m/%Y, or {', '.join(_NAMED_FORMATS)}."
        )
    expected = given or usual or "date"
    if is_date(cells):
        instants = seconds_of(cells)
        # An order of day and month is kept for later rows, which may come as text.
        format = "date" if expected in NUMERIC or has_clock(expected) else expected
    elif expected == "date" and (timestamps := iso_timestamps(cells)) is not None:
        instants, format = seconds_of(timestamps), "date"
    else:
        instants, format = _in_detected_format(table, name, reading, notes, usual)

    if format != "number":
        instants = np.where(within(instants, 2, 9000), instants, np.nan)
    elif not given and not usual and np.nanmax(instants, initial=0) > 1000:
        notes.append(
            f"The times in '{name}' are taken as plain numbers. If they are dates, say how with "
            "--time-format, such as excel."
        )
    is_lost = np.isnan(instants) & is_filled(cells)
    if is_lost.any():
        notes.append(f"Taken as gaps, since they give no time: {table.quoted(name, is_lost)}.")
    return instants, flag_for(format)


def _in_detected_format(
    table: Table, name: str, reading: "Reading", notes: list[str], usual: str | None
) -> tuple[Floats, str]:
    """The instants and the format of a column of text or numbers. A sample shows the format."""
    given, cells = reading.time_format, table.column(name)
    numbers, _ = read_numbers(table, name, reading.decimal, "", ".", only_if_likely=True)
    if is_number(cells):
        is_gap, is_zero = np.isnan(numbers), numbers == 0
    else:
        cells = as_text(cells)
        is_gap = np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(sorted(GAPS))))
        is_zero = np.asarray(pc.match_substring_regex(cells, r"^[0\W]+$"))  # Also 0000-00-00.
    column = TimeCells(cells, numbers)
    rows = np.flatnonzero(~is_gap & ~is_zero)
    sample = column.only(rows[drawn_positions(len(rows), 2000)])
    format = format_of(sample, given, usual, name) if len(rows) else given or usual or "number"
    if is_half_swapped(sample, format):
        trouble = (
            f"In '{name}', days up to the 12th are written one way and later days another. "
            "A spreadsheet has probably swapped day and month in the former. "
            "Import the original file again, with this column as text."
        )
        if not given:
            raise UserError(f"{trouble} If they are right, give --time-format {flag_for(format)}.")
        notes.append(trouble)
    instants = column.read(format)
    is_odd = np.isnan(instants) & ~is_gap & ~is_zero
    if is_odd.any() and format not in NUMERIC and not is_pattern(given):
        instants[is_odd] = read_odd_cells(column.only(np.flatnonzero(is_odd)), format)
        is_read = is_odd & within(instants, 2, 9000)
        if is_read.any():
            notes.append(f"Read as dates in another spelling: {table.quoted(name, is_read)}.")
    return (instants if format == "number" else np.where(is_zero, np.nan, instants)), format


@dataclass(frozen=True)
class FittedTimes:
    """A model's time column, which says how the times of new rows are read."""

    name: str
    format: str
    zone: str | None
    end: float
    """The instant of the last row that the model saw."""

    def read(self, table: Table, reading: "Reading", notes: list[str], advice: str) -> Floats:
        """Each row's instant in the model's zone, or `end`. `advice` is for rows with no times."""
        table.require(self.name, advice)
        instants, format = read_times(table, self.name, reading, notes, self.format)
        gaps = np.isnan(instants)
        if gaps.all():
            raise UserError(f"No row has a time. {advice}")
        if gaps.any():
            notes.append(
                f"The model's last period is used for {counted(int(gaps.sum()), 'row')} with no "
                f"time (first: {table.place(int(gaps.argmax()))})."
            )
        found, fitted = _kind_of_times(format), _kind_of_times(self.format)
        if found != fitted:
            raise UserError(
                f"The times in '{self.name}' are {found}, but the model's were {fitted}. "
                "Say what they are with --time-format."
            )
        instants = in_zone(self.zone, table, self.name, instants, format, notes)
        return np.where(gaps, self.end, instants)


def _kind_of_times(format: str) -> str:
    return "plain numbers" if format == "number" else "dates"


def outlying_times(instants: Floats, format: str) -> Mask:
    """Placeholders and slips: the times that a long empty stretch parts from nearly all others."""
    known = instants[np.isfinite(instants)]
    are_dates = format != "number"
    ordinary = np.sort(known[~np.isin(known, _PLACEHOLDERS)] if are_dates else known)
    if len(ordinary) < 20:
        return np.zeros(len(instants), bool)
    tail = 1 + len(ordinary) // 50
    low, high = ordinary[tail], ordinary[-1 - tail]
    longest_pause = max(3 * (high - low), YEAR if are_dates else 0)
    different = np.unique(known)
    stretches = np.split(different, np.flatnonzero(np.diff(different) > longest_pause) + 1)
    main = next(stretch for stretch in stretches if stretch[-1] >= low)
    return (instants < main[0]) | (instants > main[-1])


def read_moment(text: str, format: str, flag: str, zone: str | None = None) -> float:
    """One time from the command line, as `zone` shows it: ISO, or spelled as the column is."""
    return moment_in_zone(zone, text.strip(), _as_written(text, format, flag))


def _as_written(text: str, format: str, flag: str) -> float:
    bare = text.strip()
    cell = TimeCells(pa.chunked_array([[bare]]), np.array([number(bare)]))
    for candidate in _formats_to_try(bare, format):
        instant = cell.read(candidate)
        if np.isfinite(instant[0]) and (candidate == "number" or within(instant, 2, 9999)[0]):
            return float(instant[0])
    if format != "number" and within(instant := cell.read_singly(), 1500, 9999)[0]:
        return float(instant[0])
    advice = "Write it as in 2024, 2024-03 or 2024-03-31."
    if format == "number":
        advice = "The table's times are plain numbers, so give one; or see --time-format."
    raise UserError(f"{flag}: '{text}' is not a time. {advice}")


def _formats_to_try(text: str, format: str) -> list[str]:
    """The formats for one time: the column's own first, unless the text looks like an ISO date."""
    if format == "number":
        return [format]
    own, standard = ORDERS.get(format, [format]), ["date", "%Y", "%Y-%m", "%Y%m%d", "%b-%Y"]
    iso = r"\d{4}(-.*)?|\d{8}" if format in NUMERIC else r"\d{4}(-.*)?"
    counts_weeks = re.search("%[UVW]", format)  # 2024-05 is then a week.
    if re.fullmatch(iso, text) and not counts_weeks:
        return [*standard, *own]
    return [*own, *standard]


def time_text(instant: float, format: str) -> str:
    """An instant as messages and reports spell it."""
    if format == "number":
        return f"{instant:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=instant)
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")
