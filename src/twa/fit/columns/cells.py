"""The meaning of one cell's text: as a name, a category, a number or a label."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

GAPS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>"}
    | {"\\n", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""The words for a missing number or time. Among categories, these are values."""
TRUTH_AS_NUMBER = {"true": "1", "false": "0"}
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|-(.+)")  # (5), 5- or -5.
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_AS_PRINTED = re.compile(r"-?((0|[1-9]\d*)(\.0|\.\d*[1-9])?|[1-9](\.\d*[1-9])?e[+-]\d{1,3})")
"""A number as a program prints it. The likes of 007, 1.10 and 2E5 are codes."""
_THOUSANDS_MARKS = {".": ",", ",": "."}
"""The thousands mark that goes with each decimal mark."""


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"  # Also 1,23,456.
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"\+?(?:{digits})(?:[eE][+-]?\d+)?")


_NUMBER_PATTERNS = {mark: _number_pattern(mark, other) for mark, other in _THOUSANDS_MARKS.items()}


def tidy(text: str) -> str:
    """The text trimmed, in Unicode's composed form, and without invisible characters."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def name_key(name: str) -> str:
    """A key that is equal for all spellings of one column's name."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().replace("_", " ").split())


def matched(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """The present name of each wanted one: itself, or else its only other spelling."""
    wanted, present = set(wanted), set(present)
    unclaimed: dict[str, list[str]] = {}
    for name in present - wanted:
        unclaimed.setdefault(name_key(name), []).append(name)
    found = {name: name for name in wanted & present}
    for name in wanted - present:
        spellings = unclaimed.get(name_key(name), [])
        if len(spellings) == 1:
            found[name] = spellings[0]
    return found


def without_point(text: str) -> str:
    """The text with `12.0` as `12`, since a gap turns a column of whole numbers into floats."""
    return re.sub(r"^([+-]?\d+)\.0+$", r"\1", text)


def category(text: str) -> str:
    """A key that is equal for all spellings of one category. A lone letter keeps its case."""
    plain = " ".join(unicodedata.normalize("NFKC", tidy(text)).split())
    return without_point(plain.casefold().removesuffix(".") if len(plain) > 1 else plain)


def readings(text: str, unit: str = "") -> dict[str, float]:
    """The number that the text spells under each decimal mark that fits it."""
    plain = unicodedata.normalize("NFKC", tidy(text)).replace("\u2212", "-")
    plain, sign = plain.replace(unit, "", 1).strip(), 1
    if negative := _NEGATIVE.fullmatch(plain):
        plain, sign = "".join(negative.groups("")).strip(), -1
    plain = _SPACED_THOUSANDS.sub("", plain)
    return {
        mark: sign * float(plain.replace(thousands, "").replace(mark, "."))
        for mark, thousands in _THOUSANDS_MARKS.items()
        if _NUMBER_PATTERNS[mark].fullmatch(plain)
    }


def number(text: str, unit: str = "", decimal: str = ".") -> float:
    """The number that the text spells, or NaN. `decimal` settles the likes of 1,234."""
    found = readings(TRUTH_AS_NUMBER.get(text.casefold(), text), unit)
    return found.get(decimal, next(iter(found.values()), math.nan))


def shown_marks(texts: Iterable[str], unit: str = "") -> Counter[str]:
    """For each decimal mark, how many of these numbers can be read with it alone."""
    return Counter(m for text in texts if len(found := readings(text, unit)) == 1 for m in found)


def evident_mark(texts: Iterable[str], unit: str = "") -> str | None:
    """The decimal mark that these numbers show. One among several may differ, and be damaged."""
    marks = shown_marks(texts, unit)
    if len(marks) > 1:
        marks = Counter({mark: count for mark, count in marks.items() if count > 1})
    return next(iter(marks)) if len(marks) == 1 else None


def typed(classes: Sequence[str]) -> list[Any]:
    """Labels as truth values or numbers, if all of them are spelled as such."""
    if sorted(name.casefold() for name in classes) == ["false", "true"]:
        return [name.casefold() == "true" for name in classes]
    if all(map(_AS_PRINTED.fullmatch, classes)):
        whole = [without_point(name) for name in classes]
        if not re.search("[.e]", "".join(whole)):
            return list(map(int, whole))
        if all(map(_survives_as_float, classes)):
            return list(map(float, classes))
    return list(classes)


def _survives_as_float(name: str) -> bool:
    """Whether a float keeps all these digits, which may be 17, as in 0.10000000000000001."""
    value = float(name)
    return Decimal(name) in (Decimal(repr(value)), Decimal(f"{value:.17g}"), Decimal(value))
