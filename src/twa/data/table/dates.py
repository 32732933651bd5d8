"""Dates and times of day in their usual spellings, as seconds since 1970 in UTC."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from twa.data.table.cells import tidy
from twa.data.table.files import distinct

Seconds = NDArray[np.float64]
DAY = 86_400
ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
"""Where the year, month and day are among three numbers."""

# A million times have few different days and zones, so those are cut out and read once each.
_PARTS = (
    r"(?i)^(?P<before>.*?)(?:^|[T\s,_]+|\s+at\s+)(?P<hour>\d{1,2}):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d(?:[.,]\d+)?))?[\s\x{202f}]*(?:(?P<half>[ap])\.?m\b\.?)?\s*"
    r"(?P<zone>(?:Z|UTC|GMT)?\s*[+-]\d\d?(?::?\d\d)?|(?-i:[A-Z]{1,5})\b|z$)?"
    r"(?:\s*(?:\[.*\]|\(.*\)|[A-Z]{3,4}$))?(?P<after>.*)$"
)
_ZONES = (
    dict.fromkeys(("", "Z", "UT", "UTC", "GMT", "WET"), 0)
    | {"WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9}
    | {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
    | {"SGT": 8, "HKT": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
)
_THREE_NUMBERS = re.compile(r"(\d{1,2})([-./ ]) ?(\d{1,2})\2 ?(\d{4}|\d\d)\.?")


class Unclear(Exception):
    """A date, and the orders of day, month and year that fit the whole column."""


def read_dates(
    cells: pa.ChunkedArray, order: str | None, usual: str | None
) -> tuple[Seconds, str | None]:
    """NaN for what is no date. Also the order of day and month, if any cell needed one."""
    cells = pc.replace_substring_regex(cells, r"^(\d{8})T(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
    found = pc.extract_regex(cells, _PARTS)

    def part(name: str) -> pa.ChunkedArray:
        return pc.struct_field(found, name).fill_null("")

    def figure(name: str) -> Seconds:
        spelled = pc.binary_join_element_wise("0", pc.replace_substring(part(name), ",", "."), "")
        return np.asarray(spelled.cast(pa.float64()))

    around = pc.binary_join_element_wise(part("before"), part("after"), " ")
    spelled, which = distinct(pc.if_else(found.is_valid(), around, cells))
    texts = [unicodedata.normalize("NFKC", tidy(text)).strip(" ,") for text in spelled]
    order = order or _order(texts, usual)
    days = np.array([_midnight(text, order) for text in texts])[which]

    half = np.asarray(pc.utf8_lower(part("half")))
    hour, minute, second = figure("hour"), figure("minute"), figure("second")
    is_clock = (hour <= 24) & (minute < 60) & (second < 61)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    zones, which = distinct(part("zone"))
    offsets = np.array([_offset(zone) for zone in zones])[which]
    return np.where(is_clock, days + 3600 * hour + 60 * minute - offsets + second, np.nan), order


def by_format(text: str, spelling: str) -> float:
    try:
        moment = datetime.strptime(tidy(text), spelling)
    except (ValueError, re.error):
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _offset(zone: str) -> float:
    if signed := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone):
        return int(f"{signed[1]}1") * (3600 * int(signed[2]) + 60 * int(signed[3] or 0))
    return 3600 * _ZONES.get(zone.upper(), np.nan)


def _order(texts: Sequence[str], usual: str | None) -> str | None:
    if not (triples := [found for text in texts if (found := _THREE_NUMBERS.fullmatch(text))]):
        return None
    days = {order: [_midnight(found[0], order) for found in triples] for order in ORDERS}
    faults = {order: int(np.isnan(days[order]).sum()) for order in ORDERS}
    fitting = [order for order in ORDERS if faults[order] == min(faults.values())]
    if len(fitting) > 1 and triples[0][2] != "-":
        fitting = [order for order in fitting if order != "year-first"]
    if usual in fitting:
        return usual
    # Nobody writes the month first with points.
    if triples[0][2] == "." or min(faults.values()) or days[fitting[0]] == days[fitting[-1]]:
        return fitting[0]
    raise Unclear(triples[0][0], fitting)


def _midnight(text: str, order: str | None) -> float:
    with suppress(ValueError, OverflowError):
        return (_day(text, order) - date(1970, 1, 1)).days * DAY
    return np.nan


def _day(text: str, order: str | None) -> date:
    if found := _THREE_NUMBERS.fullmatch(text):
        year, month, day = (found.group(1, 3, 4)[k] for k in ORDERS[order or "day-first"])
        full = datetime.strptime(year, "%y").year if len(year) < 4 else int(year)
        return date(full, int(month), int(day))
    if found := re.fullmatch(
        r"(\d{4})(?:[-./年M] ?(\d\d?)(?:[-./月] ?(?:(\d\d?)[.日]?)?)?)?", text
    ):
        return date(int(found[1]), int(found[2] or 1), int(found[3] or 1))
    if found := re.fullmatch(r"(\d\d?)[-./](\d{4})", text):
        return date(int(found[2]), int(found[1]), 1)
    if found := re.fullmatch(r"(?i)(\d{4})\W?Q([1-4])|Q([1-4])\W?(\d{4})", text):
        return date(int(found[1] or found[4]), 3 * int(found[2] or found[3]) - 2, 1)
    if re.fullmatch(r"\d{8}|\d{4}-?W\d\d(-?\d)?", text):
        return date.fromisoformat(text)
    if re.search(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text) and len(text) < 60:
        # With two defaults, a year that the text does not give shows.
        one, other = (parser.parse(text, default=datetime(y, 1, 1), ignoretz=True) for y in (4, 8))
        if one == other:
            return one.date()
    raise ValueError(text)
