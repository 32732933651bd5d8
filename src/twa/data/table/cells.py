"""What one cell's text means.

Exported models carry a copy of this module, so it imports nothing from the package.
"""

import math
import re
import unicodedata

GAPS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>"}
    | {"\\n", "inf", "-inf", "+inf", "infinity", "-infinity"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
"""What stands for a missing number or time."""
_NO_CATEGORY = frozenset({"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", "#n/a"})
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b"))
_WHOLE = re.compile(r"([+-]?\d+)\.0+")
_SIGNED = re.compile(r"\((.+)\)|(.+)-|-(.+)")
_SPACED_THOUSANDS = re.compile(r"(?<=\d)[ '\u2019](?=\d{3}(?!\d))")
_SPELLINGS = {
    mark: re.compile(
        rf"\+?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}]\d{{2,3}})*[{other}]\d{{3}})(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+)(?:[eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def tidy(text: str) -> str:
    """Without differences that cannot be seen."""
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def name_key(name: str) -> str:
    """Equal for spellings of one column's name."""
    plain = unicodedata.normalize("NFKC", tidy(name)).casefold()
    return " ".join(plain.replace("_", " ").split())


def is_gap(text: str) -> bool:
    return tidy(text).casefold() in GAPS


def without_point(text: str) -> str:
    """`12.0` as `12`: a gap turns a column of whole numbers into floats."""
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def category(text: str) -> str:
    """Equal for spellings of one category, and empty for a gap. A lone letter keeps its case."""
    plain = " ".join(unicodedata.normalize("NFKC", tidy(text)).split())
    plain = plain.casefold().removesuffix(".") if len(plain) > 1 else plain
    return "" if plain in _NO_CATEGORY else without_point(plain)


def readings(text: str, unit: str = "") -> dict[str, float]:
    """The number that the text spells under each decimal mark that fits it."""
    plain = unicodedata.normalize("NFKC", tidy(text)).replace("\u2212", "-")
    plain = (plain.replace(unit, "", 1) if unit else plain).strip()
    sign = 1
    if signed := _SIGNED.fullmatch(plain):
        sign, plain = -1, signed[signed.lastindex or 0].strip()
    plain = _SPACED_THOUSANDS.sub("", plain)
    return {
        mark: sign * float(plain.replace(other, "").replace(mark, "."))
        for mark, other in (".,", ",.")
        if _SPELLINGS[mark].fullmatch(plain)
    }


def number(text: str, unit: str = "", decimal: str = ".") -> float:
    """NaN if it is none. `decimal` settles the likes of 1,234."""
    found = readings(text, unit)
    return found.get(decimal, next(iter(found.values()), math.nan))
