"""The parser of times in one given format. It gives seconds since 1970 on their own clock.

`time_formats` chooses the format, and `zones` converts between clocks.
"""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from twa.fit.columns.cells import tidy, without_point
from twa.fit.reading.table import Floats, Indices, Mask, as_text, distinct, is_text, on_own_clock

Texts = NDArray[np.object_]
DAY, YEAR = 86_400, 31_556_952
NUMERIC = ("number", "year", "epoch", "excel")
_EXCEL_DAYS_AT_1970 = 25_569
_TICKS_IN_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_ISO = r"^(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?)?$"
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d")
"""Patterns with only one meaning, which are therefore tried beside any other."""
_EVIDENT = {
    r"(19|20)\d\d": "%Y",
    r"\d{4}-\d\d?": "%Y-%m",
    r"\d\d?-\d{4}": "%m-%Y",
    r"(19|20)\d{6}": "%Y%m%d",
}
"""Shapes that have one meaning among dates, although not among plain numbers."""
_MONTH_NAME = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:^|[T\s,_:]+?|\s+at\s+)"
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"[\s\x{202f}]*(?:(?P<am_or_pm>[ap])\.?m\b\.?)?\s*"
    r"(?P<zone>(?:Z|UTC|GMT)?\s*[+-]\d\d?(?::?\d\d)?|(?-i:[A-Z]{1,5})\b|z$)?"  # +01:00 or CET
    r"(?:\s*(?:\[.*\]|\(.*\)|[A-Z]{3,4}$))?"  # [Europe/Oslo]
    r"(?P<after>.*)$"
)
_CLOCKS_WITHOUT_COLONS = {
    r"^(\d{8})T(\d\d)(\d\d)(\d\d)": r"\1 \2:\3:\4",
    r"(?i)(^|[\s,])(\d\d?)[\s\x{202f}]*([ap]\.?m\b)": r"\1\2:00 \3",
}
_SIMPLIFICATIONS = {
    r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bof\b|(?<=\d)(st|nd|rd|th)\b": "",
    _MONTH_NAME: r"-\1-",
    r"[-/.,_'\s年月日]+|:(?=q)|(?<=^\d{4})m(?=\d)": "-",
    r"^q([1-4])-?(\d{4})$": r"\2q\1",
}


def seconds_of(cells: pa.ChunkedArray) -> Floats:
    """The seconds since 1970 of typed dates or timestamps, with NaN for a gap."""
    cells = cells.cast(pa.timestamp("ms")) if pa.types.is_date(cells.type) else on_own_clock(cells)
    per_second = _TICKS_IN_A_SECOND[cells.type.unit]
    ticks = cells.cast(pa.int64()).fill_null(0).to_numpy()
    # Summed in the order of `TimeCells.read`, so that fractions round as those of text do.
    minutes, ticks = np.divmod(ticks, 60 * per_second)
    days, minutes = np.divmod(minutes, 24 * 60)
    seconds = days * float(DAY) + (60 * minutes + ticks / per_second)
    return np.where(np.asarray(cells.is_valid()), seconds, np.nan)


def iso_timestamps(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """The timestamps, if this is text with ISO dates and gaps alone. Arrow reads those quickly."""
    if not is_text(cells) or not pc.all(pc.match_substring_regex(cells, _ISO)).as_py():
        return None
    try:
        return pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.timestamp("us"))
    except pa.ArrowInvalid:  # Such as the 30th of February.
        return None


def has_clock(pattern: str) -> bool:
    return bool(re.search("%[HIMSXTcz]", pattern))


class _DaysAndClocks(NamedTuple):
    """Times split into day and clock. A million have few different days, each parsed once."""

    written: Texts
    """The different days."""
    simplified: Texts
    """The same days, as `_simplified` spells them."""
    which: Indices
    """Each cell's day."""
    seconds: Floats
    """Each cell's time of day."""


class TimeCells:
    """Cells of text or numbers, to be read in any format. `numbers` is NaN where they have none."""

    def __init__(self, cells: pa.ChunkedArray, numbers: Floats) -> None:
        self.cells, self.numbers = cells, numbers

    def only(self, rows: Indices) -> "TimeCells":
        if len(rows) == len(self.cells):
            return self  # What has been parsed is then parsed only once.
        return TimeCells(self.cells.take(rows), self.numbers[rows])

    def text_at(self, row: int) -> str:
        return as_text(self.cells[row : row + 1])[0].as_py()

    def read(self, format: str) -> Floats:
        """Each cell's seconds, or NaN if it does not fit. `date` takes what cannot be misread."""
        if format in NUMERIC:
            return _from_numbers(self.numbers, format)
        if has_clock(format):
            texts, which = distinct(self.cells)
            return _by_pattern(map(tidy, texts), format)[which]
        parts = self._days_and_clocks
        return _day_starts(parts.written, parts.simplified, format)[parts.which] + parts.seconds

    def read_singly(self) -> Floats:
        """Each cell in its own spelling, if that needs no format: 2024, 2024-03 or 3 May 24 9h."""
        parts = self._days_and_clocks
        return _evident_starts(parts.written, parts.simplified)[parts.which] + parts.seconds

    @cached_property
    def _days_and_clocks(self) -> _DaysAndClocks:
        if is_text(self.cells):
            days, seconds = _split_off_clocks(self.cells)
        else:  # The digits of a number such as 20240131 are a day without a clock.
            days, seconds = self.cells, np.zeros(len(self.cells))
        texts, which = distinct(days)
        written = np.array([tidy(text) for text in texts], object)
        simplified = np.array([_simplified(text) for text in texts], object)
        return _DaysAndClocks(written, simplified, which, seconds)


def written_zones(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The zone that follows each cell's clock, such as +01:00 or CET, or else an empty text."""
    *_, zone, after = (part.fill_null("") for part in _around_clocks(cells).flatten())
    # In 10:30-01-02-2024 and in 10:30 JAN 2 2024, it is the date that follows the clock.
    is_whole = pc.match_substring_regex(after, r"^(\s+\d{4})?\s*$")
    return pc.if_else(is_whole, zone, "")


def _around_clocks(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The groups of `_CLOCK`, or null for a cell that has no clock."""
    for pattern, replacement in _CLOCKS_WITHOUT_COLONS.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return pc.extract_regex(cells, _CLOCK)


def _split_off_clocks(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, Floats]:
    """Each cell without its clock, and the clock's seconds: 0 if it has none, NaN if it is bad."""
    found = _around_clocks(cells)
    before, *clock, am_or_pm, _, after = (part.fill_null("") for part in found.flatten())
    days = pc.if_else(found.is_valid(), pc.binary_join_element_wise(before, after, " "), cells)

    hour, minute, second = map(_number_or_zero, clock)
    is_valid = (hour <= 24) & (minute < 60) & (second < 61)
    is_am = np.asarray(pc.is_in(am_or_pm, pa.array(["a", "A"])))
    is_pm = np.asarray(pc.is_in(am_or_pm, pa.array(["p", "P"])))
    hour = np.select([is_am, is_pm], [hour % 12, hour % 12 + 12], hour)
    return days, np.where(is_valid, 3600 * hour + 60 * minute + second, np.nan)


def _number_or_zero(digits: pa.ChunkedArray) -> Floats:
    padded = pc.utf8_lpad(pc.replace_substring(digits, ",", "."), 1, "0")
    return np.asarray(padded.cast(pa.float64()))


def _simplified(text: str) -> str:
    """A day as numbers and the first letters of a month, with hyphens between them."""
    text = unicodedata.normalize("NFKC", tidy(text)).lower()
    for pattern, replacement in _SIMPLIFICATIONS.items():
        text = re.sub(pattern, replacement, text)
    if quarter := re.fullmatch(r"(\d{4})-?q([1-4])", text):
        return f"{quarter[1]}-{3 * int(quarter[2]) - 2:02}-01"
    if "w" in text:  # An ISO week, such as 2024-W05-3.
        with suppress(ValueError):
            text = str(date.fromisoformat(text.upper()))
    return text.strip("-")


def _day_starts(written: Texts, simplified: Texts, format: str) -> Floats:
    """Each day by the format if that fits, or else by a pattern that cannot be misread."""
    attempts = [] if format == "date" else [(written, format), (simplified, format)]
    full_dates = np.array([text if text.count("-") == 2 else "" for text in simplified], object)
    attempts += [(full_dates, pattern) for pattern in _UNAMBIGUOUS]
    if re.fullmatch("%[dmb]-%[dmb]-%[yY]", format):  # Years may have two digits or four.
        attempts.append((full_dates, format[:-1] + format[-1].swapcase()))
    starts = np.full(len(written), np.nan)
    for texts, pattern in attempts:
        is_unread = np.isnan(starts) & (simplified != "") & (texts != "")
        starts[is_unread] = _by_pattern(texts[is_unread], pattern)
    return starts


def _evident_starts(written: Texts, simplified: Texts) -> Floats:
    """Each day, month or year whose spelling has only one meaning."""
    starts = _day_starts(written, simplified, "date")
    is_left = np.isnan(starts)
    is_decimal = _matches(r"\d+[.,]\d+", written)
    for shape, pattern in _EVIDENT.items():
        has_shape = is_left & ~is_decimal & _matches(shape, simplified)
        starts[has_shape] = _by_pattern(simplified[has_shape], pattern)
        is_left &= ~has_shape
    starts[is_left] = [_with_named_month(text) for text in written[is_left]]
    return starts


def _matches(shape: str, texts: Texts) -> Mask:
    return np.array([bool(re.fullmatch(shape, text)) for text in texts], bool)


def _with_named_month(text: str) -> float:
    """A date in any order that has its month's name and its year, or else NaN."""
    if len(text) < 60 and re.search(_MONTH_NAME, text, re.IGNORECASE):
        with suppress(ValueError, OverflowError):
            # With two defaults, a year that the text does not give shows.
            one, other = (
                parser.parse(text, default=datetime(year, 1, 1), ignoretz=True) for year in (4, 8)
            )
            if one == other:
                return (one - datetime(1970, 1, 1)).total_seconds()
    return np.nan


def _by_pattern(texts: Iterable[str], pattern: str) -> Floats:
    """The seconds of each text on its own clock, or NaN if it does not fit the pattern."""
    if re.fullmatch("(%[yYGVmdHMS])+", pattern):
        texts = [_with_leading_zero(without_point(text), pattern) for text in texts]
    moments = _parsed(texts, pattern)
    if "%y" in pattern:
        is_too_late = moments.year > date.today().year + 15
        moments = moments.where(~is_too_late, moments - pd.DateOffset(years=100))
    return (moments.to_numpy("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _with_leading_zero(digits: str, pattern: str) -> str:
    """The digits with the zero that a spreadsheet drops from 050131. Shorter ones are no date."""
    width = sum(4 if field in "YG" else 2 for field in pattern.replace("%", ""))
    return digits.zfill(width) if len(digits) >= width - 1 else ""


def _parsed(texts: Iterable[str], pattern: str) -> pd.DatetimeIndex:
    """Times with no zone. A text that does not fit, or an invalid pattern, gives NaT."""
    if re.search("%[zZUVW]", pattern):
        # pandas takes mixed zones only in UTC, and starts week 0 on New Year's Day.
        moments = (parsed_singly(text, pattern) for text in texts)
        return pd.DatetimeIndex([each and each.replace(tzinfo=None) for each in moments])
    # Whatever the pattern, pandas takes these two words for the present.
    texts = ["" if text in ("now", "today") else text for text in texts]
    try:
        times = pd.to_datetime(texts, format=pattern, errors="coerce")
    except (ValueError, re.error):
        return pd.DatetimeIndex([None] * len(texts))
    return pd.DatetimeIndex(times.where(times.year >= date.min.year))


def parsed_singly(text: str, pattern: str) -> datetime | None:
    """One time with its own zone, if it fits. A week without a weekday is its first day."""
    with suppress(ValueError, re.error):
        if not re.search("%[UVW]", pattern) or re.search("%[aAuwd]", pattern):
            return datetime.strptime(text, pattern)
        if "%V" not in pattern:
            first_weekday = 1 if "%W" in pattern else 0
            return datetime.strptime(f"{text} {first_weekday}", f"{pattern} %w")
        # The week's number is parsed as a day of the year, which also works beside %Y and %y.
        parsed = datetime.strptime(text, pattern.replace("%V", "%j").replace("%G", "%Y"))
        return datetime.fromisocalendar(parsed.year, parsed.timetuple().tm_yday, 1)
    return None


def _from_numbers(values: Floats, format: str) -> Floats:
    if format == "epoch":
        return values / _epoch_ticks_in_a_second(values)
    if format == "year":
        return _from_years(values)
    if format == "excel":
        return np.round((values - _EXCEL_DAYS_AT_1970) * DAY, 3)
    return values


def _epoch_ticks_in_a_second(values: Floats) -> float:
    """The ticks in a second of these Unix times, from 1 to a billion, as their size shows."""
    if not values.any():
        return 1.0
    size = np.median(np.nan_to_num(np.abs(values[values != 0]), nan=1e11))
    return float(1000.0 ** np.searchsorted([1e11, 1e14, 1e17], size))


def _from_years(years: Floats) -> Floats:
    """The seconds of fractional years: 2022.5 is the middle of 2022."""
    whole = np.floor(np.nan_to_num(years).clip(0, 10_000)).astype(np.int64) - 1970
    start = whole.astype("M8[Y]").astype("M8[s]").astype(float)
    end = (whole + 1).astype("M8[Y]").astype("M8[s]").astype(float)
    return start + (years - 1970 - whole) * (end - start)
