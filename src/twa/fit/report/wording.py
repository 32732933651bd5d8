"""Figures, lengths of time and findings, as a reader sees them."""

import math
from dataclasses import dataclass
from typing import Literal

from twa.fit.columns.dates import DAY, YEAR
from twa.fit.reading.table import counted

_UNITS = {"year": YEAR, "month": YEAR / 12, "week": 7 * DAY, "day": DAY, "hour": 3600, "minute": 60}


@dataclass(frozen=True)
class Conclusion:
    """One finding of a report."""

    headline: str
    """The answer in a few words."""
    evidence: str = ""
    tone: Literal["good", "warn", "bad", ""] = ""

    def __str__(self) -> str:
        """The finding as text, without control characters, which would act on the terminal."""
        text = f"{self.headline} {self.evidence}".strip()
        return "".join(character if character.isprintable() else " " for character in text)


def figure(number: float) -> str:
    """A number with three significant digits, or with all those before the point."""
    if not math.isfinite(number):
        return ""
    if number and not 1e-5 <= abs(number) < 1e15:
        return f"{number:.2e}"
    decimals = max(0, 2 - math.floor(math.log10(abs(number)))) if number % 1 else 0
    return f"{number:,.{decimals}f}"


def compared(ours: float, theirs: float) -> str:
    """A comparison such as "12% lower", followed by both figures."""
    both = f"({figure(ours)} against {figure(theirs)})"
    if not theirs or ours >= 2 * theirs:
        return f"{f'{ours / theirs:,.1f} times as high' if theirs else 'higher'} {both}"
    change = abs(ours / theirs - 1)
    if change < 0.005:
        return f"about the same {both}"
    return f"{min(change, 0.99):.0%} {'lower' if ours < theirs else 'higher'} {both}"


def quoted(text: str) -> str:
    return f"'{text[:60]}'" if text else "empty cells"


def unit_for(length: float, time_format: str) -> tuple[str, float]:
    """The name and size of the longest unit that measures this time without much rounding."""
    if time_format == "number":
        return "time unit", 1.0
    for name, size in _UNITS.items():
        count = length / size
        if count >= 3 or (count > 0.9 and abs(count - round(count)) < 0.05):
            return name, size
    return "second", 1.0


def duration(length: float, time_format: str) -> str:
    name, size = unit_for(length, time_format)
    count = length / size
    return counted(round(count), name) if count > 0.9 else f"{figure(count)} {name}s"
