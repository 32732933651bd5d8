"""The time column: dates as seconds since 1970 in UTC, or plain numbers as they are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.data.table.cells import GAPS, without_point
from twa.data.table.dates import DAY, ORDERS, Seconds, Unclear, by_format, read_dates
from twa.data.table.description import Reading
from twa.data.table.files import Indices, Mask, Table, distinct
from twa.data.table.numbers import NumberReader
from twa.data.table.sheet import counted
from twa.errors import UserError

NUMERIC_FORMATS = ("number", "year", "epoch", "excel")
_SLIPS = 0.05
"""If a larger share of the times does not fit, the format is wrong and not the cells."""
_EXCEL_1970 = 25_569
_RANGE = (-62_135_596_800, 253_402_300_800)
"""The years 1 to 9999."""


@dataclass(frozen=True)
class Times:
    instants: Seconds
    """NaN for a gap."""
    format: str
    """As --time-format takes it. `date` needs no further word."""


def read_times(
    table: Table, name: str, reading: Reading, notes: list[str], usual: str | None = None
) -> Times:
    """`usual` is the format of earlier data, which settles what these cells leave open."""
    given, decimal = reading.time_format, reading.decimal
    _check_format(given)
    cells = table.column(name)
    gaps = np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(sorted(GAPS))))
    try:
        times = _read(table, name, gaps, given, decimal, usual)
    except Unclear as unclear:
        example, formats = unclear.args
        flags = " or ".join(f"--time-format {each}" for each in formats)
        raise UserError(
            f"The times in '{name}', such as '{example}', can be read in more than one way. "
            f"Say which with {flags}."
        ) from None
    faults = np.flatnonzero(~gaps & ~_is_valid(times))

    def first(rows: Indices) -> str:
        return f"first: '{cells[int(rows[0])].as_py()[:80]}' in {table.place(int(rows[0]))}"

    if len(faults) > _SLIPS * (~gaps).sum():
        what = f"do not fit --time-format {given}" if given else "cannot be read as times"
        advice = "" if given else " Describe them with --time-format, as in '%d/%m/%Y %H:%M'."
        raise UserError(
            f"In the column '{name}', {len(faults):,} of {len(table):,} cells {what} "
            f"({first(faults)}).{advice}"
        )
    if len(faults):
        times.instants[faults] = _swapped(cells.take(faults), times.format)
        is_mended = ~np.isnan(times.instants[faults])
        if len(mended := faults[is_mended]):
            notes.append(
                f"Read with day and month swapped, as nothing else fits: "
                f"{counted(len(mended), 'time')} ({first(mended)}). Swapped days before the 13th "
                "cannot be told, so check the column."
            )
        if len(lost := faults[~is_mended]):
            notes.append(f"Taken as gaps: {counted(len(lost), 'unreadable time')} ({first(lost)}).")
    return times


def _swapped(cells: pa.ChunkedArray, format: str) -> Seconds:
    if "%d" in format and "%m" in format:
        pattern = re.sub("%[dm]", lambda found: "%m" if found[0] == "%d" else "%d", format)
        return _by_pattern(cells, pattern).instants
    other = {"day-first": "month-first", "month-first": "day-first"}.get(format)
    return read_dates(cells, other, None)[0] if other else np.full(len(cells), np.nan)


def read_moment(text: str, format: str, flag: str) -> float:
    """One time from the command line: an ISO date, or spelled as the column is."""
    text = text.strip()
    instant = np.nan
    if format == "number" or (format in NUMERIC_FORMATS and not re.fullmatch(r"\d{4}|\d{8}", text)):
        if re.fullmatch(r"-?\d+\.?\d*([eE][+-]?\d+)?", text):
            instant = _from_numbers(np.array([float(text)]), format)[0]
    elif "%" in format and not re.fullmatch(r"\d{4}(-\d\d.*)?", text):
        instant = by_format(text, format)
    if np.isnan(instant) and format != "number":
        try:
            instant = read_dates(pa.chunked_array([[text]]), None, format)[0][0]
        except Unclear:
            instant = np.nan
    if not _is_valid(Times(np.array([instant]), format))[0]:
        advice = (
            "The table's times are plain numbers, so give one; or see --time-format."
            if format == "number"
            else "Write it as in 2024, 2024-03 or 2024-03-31."
        )
        raise UserError(f"{flag}: '{text}' is not a time. {advice}")
    return float(instant)


def spelled(instant: float, format: str) -> str:
    if format == "number":
        return f"{instant:.15g}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=instant)
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def _check_format(given: str | None) -> None:
    known = (*NUMERIC_FORMATS, *ORDERS, "date")
    if given and "%" not in given and given not in known:
        raise UserError(
            f"--time-format '{given}' is unknown. Give a pattern such as %d/%m/%Y, "
            f"or one of: {', '.join(known)}."
        )


def _is_valid(times: Times) -> Mask:
    low, high = (-np.inf, np.inf) if times.format == "number" else _RANGE
    return (low < times.instants) & (times.instants < high)


def _read(
    table: Table, name: str, gaps: Mask, given: str | None, decimal: str | None, usual: str | None
) -> Times:
    cells = table.column(name)
    if given and "%" in given:
        return _by_pattern(cells, given)
    if usual and "%" in usual and not given:
        times = _by_pattern(cells, usual)
        if np.isnan(times.instants[~gaps]).sum() <= _SLIPS * (~gaps).sum():
            return times
    format = given or ("number" if usual == "number" else None)
    reader = NumberReader(table, decimal)
    if format in NUMERIC_FORMATS or (not format and reader.looks_numeric(name)):
        numbers = reader.read(name, unit="")
        if format or numbers.unreadable.sum() < (~gaps).sum() / 2:
            format = format or _meaning(numbers.values[~np.isnan(numbers.values)], usual)
            if "%" in format:
                return _by_pattern(cells, format)
            return Times(_from_numbers(numbers.values, format), format)
    instants, order = read_dates(cells, given if given in ORDERS else None, usual)
    return Times(instants, order or "date")


def _by_pattern(cells: pa.ChunkedArray, pattern: str) -> Times:
    texts, which = distinct(cells)
    # A spreadsheet drops the zero that 050131 starts with.
    width = (
        len(datetime(2000, 1, 1).strftime(pattern)) if re.fullmatch("(%[yYmd])+", pattern) else 0
    )
    padded = (without_point(t).zfill(width) if len(t) >= width - 1 else "" for t in texts)
    return Times(np.array([by_format(text, pattern) for text in padded])[which], pattern)


def _meaning(values: Seconds, usual: str | None) -> str:
    """The format of a column of numbers."""
    different = np.unique(values)
    low, high = (different[0], different[-1]) if len(different) else (0, 0)

    def spell(pattern: str, is_in_range: bool) -> bool:
        sample = different[:: 1 + len(different) // 5000].tolist() if is_in_range else []
        fitting = (v.is_integer() and np.isfinite(by_format(f"{v:06.0f}", pattern)) for v in sample)
        return sum(fitting) > (1 - _SLIPS) * len(sample)

    if low >= 1500 and high < 2200:
        return "year"
    for pattern, digits in ("%Y%m", 2), ("%Y%m%d", 4), ("%Y%m%d%H%M", 8), ("%Y%m%d%H%M%S", 10):
        if spell(pattern, low >= 1900 * 10**digits and high < 2100 * 10**digits):
            return pattern
    if usual in NUMERIC_FORMATS:
        return usual
    if spell("%y%m%d", high > 10**5 and high < 10**6):
        raise Unclear(f"{different[-1] if low < 1e5 else low:.0f}", ["%y%m%d", "number"])
    return "epoch" if low >= 3e8 and _from_numbers(different[-1:], "epoch") < 4.2e9 else "number"


def _epoch(values: Seconds) -> Seconds:
    """Seconds, or thousandths, millionths or billionths of one: the size tells."""
    thousands = np.searchsorted([1e11, 1e14, 1e17], np.nanmax(np.abs(values), initial=0))
    return values / 1000.0**thousands


def _year(values: Seconds) -> Seconds:
    whole = np.floor(np.nan_to_num(values).clip(0, 10_000)).astype(np.int64)
    start, end = ((whole - 1970 + k).astype("M8[Y]").astype("M8[s]").astype(float) for k in (0, 1))
    return start + (values - whole) * (end - start)


def _from_numbers(values: Seconds, format: str) -> Seconds:
    conversions: dict[str, Callable[[Seconds], Seconds]] = {
        "number": np.asarray,
        "year": _year,
        "epoch": _epoch,
        "excel": lambda days: np.round((days - _EXCEL_1970) * DAY, 3),
    }
    return conversions[format](values)
