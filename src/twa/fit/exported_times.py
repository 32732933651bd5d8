"""The times of the rows that an exported model is given, as instants.

Exported models carry a copy of this module, so it needs only numpy and other such copies. It reads
ISO times and the usual spellings of the format that was fitted, and refuses to guess at others.
"""

import math
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from twa.fit.columns.cells import GAPS, number, without_point

_EPOCH = datetime(1970, 1, 1)
_EXCEL_START = datetime(1899, 12, 30)
_CLOCK = re.compile(
    r"(?i)(.*?)[T\s,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?"
)
_UNAMBIGUOUS = ("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d")


class TimeReader:
    def __init__(self, format: str, patterns: list[str], zone: str | None) -> None:
        """`patterns` are those that `format` stands for, and `zone` is the model's."""
        self._format, self._patterns = format, patterns
        self._zone = _zone_named(zone) if zone else None

    def __call__(self, text: str) -> float:
        """NaN for a gap."""
        if text.casefold() in GAPS:
            return math.nan
        try:
            if self._format == "number" and math.isfinite(number(text)):
                return number(text)
            moment = self._moment(text)
        except (ValueError, OverflowError):
            advice = "a plain number" if self._format == "number" else "in 2024-03-31 18:30"
            raise ValueError(f"The time '{text}' cannot be read. Write it as {advice}.") from None
        if moment.tzinfo and self._zone:
            moment = moment.astimezone(self._zone)
        return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()

    def _moment(self, text: str) -> datetime:
        value = number(text)
        if self._format == "number":
            raise ValueError
        if self._format in ("year", "epoch", "excel") and math.isfinite(value):
            return _from_number(value, self._format)
        for pattern in self._patterns:
            with suppress(ValueError):
                return _by_pattern(without_point(text), pattern)
        if re.match(r"\d{4}-(\d\d-|W)", text):
            with suppress(ValueError):
                return datetime.fromisoformat(text)
        if not (clock := _CLOCK.fullmatch(text)):
            return self._day(text)
        day, hour, minute, second, half, zone = clock.groups()
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        moment = self._day(day) + timedelta(0, float(second or 0), hours=hours, minutes=int(minute))
        return moment.replace(tzinfo=_zone_named(zone) if zone else None)

    def _day(self, text: str) -> datetime:
        plain = re.sub(r"(?i)([a-z]{3})[a-z]*", r"-\1-", without_point(text))
        plain = re.sub(r"[-/.,_\s]+", "-", plain).strip("-")
        if quarter := re.fullmatch(r"(?i)(\d{4})-?q([1-4])", plain):
            return datetime(int(quarter[1]), 3 * int(quarter[2]) - 2, 1)
        for pattern in *self._patterns, *_UNAMBIGUOUS:
            with suppress(ValueError):
                return _by_pattern(plain, pattern)
        raise ValueError


def _by_pattern(text: str, pattern: str) -> datetime:
    if re.search("%[UVW]", pattern) and not re.search("%[aAuwd]", pattern):
        # A week is its first day.
        if "%V" in pattern:
            return datetime.strptime(f"{text} 1", f"{pattern.replace('%Y', '%G')} %u")
        return datetime.strptime(f"{text} {int('%W' in pattern)}", f"{pattern} %w")
    if re.fullmatch("(%[yYmdHMS])+", pattern):  # A spreadsheet drops the zero of 050131.
        width = len(pattern) + 2 * pattern.count("Y")
        if not width - 1 <= len(text) <= width:
            raise ValueError
        text = text.zfill(width)
    moment = datetime.strptime(text, pattern)
    if "%y" in pattern and moment.year > date.today().year + 15:
        return moment.replace(year=moment.year - 100)
    if moment.year < 1000:  # The digits of another pattern were taken for the year.
        raise ValueError
    return moment


def _from_number(value: float, format: str) -> datetime:
    if format == "excel":
        return _EXCEL_START + timedelta(seconds=round(value * 86_400, 3))
    if format == "epoch":  # Its size tells seconds from thousandths, millionths and billionths.
        ticks = 1000 ** sum(abs(value) > limit for limit in (1e11, 1e14, 1e17))
        return _EPOCH.replace(tzinfo=UTC) + timedelta(seconds=value / ticks)
    start, end = datetime(int(value), 1, 1), datetime(int(value) + 1, 1, 1)
    return start + value % 1 * (end - start)


def _zone_named(name: str) -> tzinfo | None:
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    return (
        datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo
        if name[0] in "+-"
        else ZoneInfo(name)
    )
