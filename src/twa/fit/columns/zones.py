"""Time zones. A model counts its times on the clock of one zone, so that days and hours are local.

An offset is how many seconds a clock is ahead of UTC. It is NaN for a time that names no zone.
"""

import re
from collections.abc import Iterator
from zoneinfo import available_timezones

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.fit.columns.cells import tidy
from twa.fit.columns.dates import NUMERIC, parsed_singly, seconds_of, written_zones
from twa.fit.reading.table import Floats, Table, counted, distinct, is_text, is_zoned

NO_ZONE = ""
_HOUR = 3600
_ABBREVIATIONS = (
    dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0)
    | {"WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9}
    | {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
    | {"SGT": 8, "HKT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
)
_BEST_KNOWN = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney", "Pacific/Auckland"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
"""The zones that are tried first, one for each common rule for summer time."""


def in_own_zone(
    table: Table, name: str, clocks: Floats, format: str, notes: list[str]
) -> tuple[Floats, str]:
    """A column's `clocks` as one zone shows them, and that zone."""
    offsets = _offsets(table, name, format, notes)
    is_zoned_row = np.isfinite(offsets + clocks)
    if not is_zoned_row.any():
        return clocks, NO_ZONE
    declared = [cells.type.tz for _, cells in table.parts(name) if is_zoned(cells)]
    zone = declared[0] if declared else _zone_showing(clocks[is_zoned_row], offsets[is_zoned_row])
    converted = _converted(clocks, offsets, zone)
    if moved := int((converted != clocks)[is_zoned_row].sum()):
        notes.append(
            f"The times in '{name}' are in several zones. Those of {counted(moved, 'row')} are "
            f"converted to {zone}."
        )
    return converted, zone


def in_zone(
    zone: str | None, table: Table, name: str, clocks: Floats, format: str, notes: list[str]
) -> Floats:
    """New rows' `clocks` as a model's `zone` shows them. One with no zone is left as it is."""
    if zone is None:
        return clocks
    offsets = _offsets(table, name, format, notes)
    if zone != NO_ZONE:
        return _converted(clocks, offsets, zone)
    if np.isfinite(offsets).any():
        notes.append(
            f"The times in '{name}' have a zone, but the model's had none. They are taken as "
            "written, so give them in the zone of the rows that it was fitted on."
        )
    return clocks


def moment_in_zone(zone: str | None, text: str, clock: float) -> float:
    """One time's `clock` as a model's `zone` shows it. `text` may name the time's own zone."""
    if not zone:
        return clock
    offsets = _written_offsets(pa.chunked_array([[text]]), "date", [])
    return float(_converted(np.array([clock]), offsets, zone)[0])


def _converted(clocks: Floats, offsets: Floats, zone: str) -> Floats:
    return clocks + np.nan_to_num(_offsets_in(zone, clocks - offsets) - offsets)


def _offsets_in(zone: str, universal: Floats) -> Floats:
    """The offsets of a zone at these times of UTC."""
    seconds = np.floor(np.nan_to_num(universal)).astype(np.int64)
    # Arrow also gives a typed column its clock, so that text and typed times agree.
    clocks = pc.local_timestamp(pa.array(seconds, pa.timestamp("s", zone)))
    return (clocks.cast(pa.int64()).to_numpy() - seconds).astype(float)


def _typed_offsets(cells: pa.ChunkedArray) -> Floats:
    return np.round(seconds_of(cells) - seconds_of(cells.cast(pa.timestamp(cells.type.unit))))


def _offsets(table: Table, name: str, format: str, notes: list[str]) -> Floats:
    if format in NUMERIC:  # Unix times count in UTC.
        return np.full(len(table), 0.0 if format == "epoch" else np.nan)
    parts: list[Floats] = []
    unknown: list[str] = []
    for _, cells in table.parts(name):
        if is_zoned(cells):
            parts.append(_typed_offsets(cells))
        elif is_text(cells) and len(cells):
            parts.append(_written_offsets(cells, format, unknown))
        else:
            parts.append(np.full(len(cells), np.nan))
    if unknown:
        notes.append(
            f"Taken as written: the times in '{name}' with the zone '{unknown[0]}', which is not "
            "known. An offset such as +05:30 is."
        )
    return np.concatenate(parts)


def _written_offsets(cells: pa.ChunkedArray, format: str, unknown: list[str]) -> Floats:
    """The offset that each text names. Abbreviations that give none are added to `unknown`."""
    if "%z" in format:
        texts, which = distinct(cells)
        moments = (parsed_singly(tidy(text), format) for text in texts)
        spans = np.array([each and each.utcoffset() for each in moments], "m8[us]")
        return (spans / np.timedelta64(1, "s"))[which]
    if not pc.any(pc.match_substring_regex(cells, r"[:T][\d.,:]+[^\d.,:]|[mM]")).as_py():
        return np.full(len(cells), np.nan)  # Nothing follows any clock, which is quick to see.
    zones, which = distinct(written_zones(cells))
    offsets = np.array([_offset_named(zone) for zone in zones])
    if (offsets < -12 * _HOUR).any():  # No zone is so far west: 13:00-14:00 is a span of time.
        return np.full(len(cells), np.nan)
    unknown += [zone for zone, each in zip(zones, offsets, strict=True) if zone and np.isnan(each)]
    return offsets[which]


def _offset_named(zone: str) -> float:
    if signed := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        sign, hours, minutes = signed.groups("0")
        return float(f"{sign}{_HOUR * int(hours) + 60 * int(minutes)}")
    return _HOUR * _ABBREVIATIONS.get(zone.upper(), np.nan)


def _zone_showing(clocks: Floats, offsets: Floats) -> str:
    """A zone whose summer time explains the changes of offset, or else the commonest offset."""
    different, counts = np.unique(offsets, return_counts=True)
    if len(different) > 1:
        order = np.argsort(clocks - offsets)
        universal, offsets = (clocks - offsets)[order], offsets[order]
        first_change = np.flatnonzero(np.diff(offsets))[0] + np.arange(2)
        for zone in _named_zones():
            # Two rows rule out nearly every zone.
            trials = (first_change, slice(None))
            if all((_offsets_in(zone, universal[rows]) == offsets[rows]).all() for rows in trials):
                return zone
    minutes = round(different[counts.argmax()] / 60)
    sign, (hours, rest) = "-" if minutes < 0 else "+", divmod(abs(minutes), 60)
    return f"{sign}{hours:02}:{rest:02}" if minutes else "UTC"


def _named_zones() -> Iterator[str]:
    yield from _BEST_KNOWN
    continents = ("Africa/", "America/", "Asia/", "Atlantic/", "Australia/", "Europe/", "Pacific/")
    yield from sorted(zone for zone in available_timezones() if zone.startswith(continents))
