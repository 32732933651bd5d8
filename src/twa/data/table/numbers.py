"""Columns of numbers, with whatever decimal mark and unit they were typed."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from twa.data.table.cells import is_gap, number, readings, tidy
from twa.data.table.files import Mask, Table, distinct
from twa.errors import UserError

MARKS = {"point": ".", "comma": ","}
_WITH_UNIT = re.compile(
    r"[-(]?(?:(?P<before>[A-Z]{0,2}[$€£¥₹₩₽]|[A-Z]{3} ) ?)?[-(\u2212]?[.,]?\d[\d.,' ]*"
    r"(?:[eE][+-]?\d+)?\)?-? ?(?P<after>[^\d\s():.,-][^\s()]{0,7})?\)?"
)


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """NaN for a gap."""
    unreadable: Mask
    """Gaps that held something."""
    unit: str
    decimal: str


class NumberReader:
    """The likes of 1,234 are settled by `decimal`, the column, the file, or else `usual`."""

    def __init__(self, table: Table, decimal: str | None) -> None:
        self._table, self._decimal = table, MARKS.get(decimal or "")

    def looks_numeric(self, name: str) -> bool:
        """A quick look, which spares a column of words a whole reading."""
        return _mostly_numbers(_sample(self._table.column(name)), 0.3)

    def read(self, name: str, unit: str | None = None, usual: str | None = None) -> Numbers:
        unit = _unit(_sample(self._table.column(name))) if unit is None else unit
        parts = []
        for index, cells in enumerate(self._table.parts(name)):
            mark = self._decimal or self._mark(index, name, cells, unit, usual)
            parts.append(_converted(cells, unit, mark))
        values, unreadable = (np.concatenate(each) for each in zip(*parts, strict=True))
        return Numbers(values, unreadable, unit, mark)

    def _mark(
        self, sheet: int, name: str, cells: pa.ChunkedArray, unit: str, usual: str | None
    ) -> str:
        if len(own := _evident_marks(_sample(cells), unit)) == 1:
            return own.pop()
        if len(self._marks_of_sheets[sheet]) == 1:
            return next(iter(self._marks_of_sheets[sheet]))
        with_comma = pc.unique(cells.filter(pc.match_substring(cells, ","))).to_pylist()
        if len(own := _evident_marks(with_comma, unit)) == 1:
            return own.pop()
        unclear = next((text for text in with_comma if len(readings(text, unit)) > 1), None)
        if usual or not unclear:
            return usual or "."
        place = self._table.sheets[sheet].place(pc.index(cells, unclear).as_py())
        raise UserError(
            f"{place}: '{unclear}' in the column '{name}' may have a decimal comma or a thousands "
            "comma. Say which with --decimal comma or --decimal point."
        )

    @cached_property
    def _marks_of_sheets(self) -> list[set[str]]:
        def marks(cells: pa.ChunkedArray) -> set[str]:
            sample = _sample(cells)
            return _evident_marks(sample, _unit(sample)) if _mostly_numbers(sample, 0.9) else set()

        return [set().union(*map(marks, sheet.cells.columns)) for sheet in self._table.sheets]


def _sample(cells: pa.ChunkedArray) -> list[str]:
    cells = cells.filter(pc.not_equal(cells, ""))
    rows = np.linspace(0, len(cells) - 1, min(len(cells), 300)).astype(np.int64)
    return [text for text in cells.take(rows).to_pylist() if not is_gap(text)]


def _mostly_numbers(sample: list[str], share: float) -> bool:
    unit = _unit(sample)
    return sum(bool(readings(text, unit)) for text in sample) >= share * len(sample)


def _unit(sample: list[str]) -> str:
    """The one unit or currency beside the numbers. With several, they cannot be compared."""
    plain = (unicodedata.normalize("NFKC", tidy(text)) for text in sample if not readings(text))
    found = filter(None, map(_WITH_UNIT.fullmatch, plain))
    units = Counter((each["before"] or each["after"] or "").strip() for each in found)
    return next(iter(units)) if len(units) == 1 and units.total() > len(sample) / 2 else ""


def _evident_marks(texts: list[str], unit: str) -> set[str]:
    possible = (readings(text, unit) for text in texts)
    return {mark for marks in possible if len(marks) == 1 for mark in marks}


def _converted(cells: pa.ChunkedArray, unit: str, mark: str) -> tuple[NDArray[np.float64], Mask]:
    # Arrow reads the plainly spelled cells, and Python each different one of the rest.
    bare = pc.utf8_trim_whitespace(pc.replace_substring(cells, unit, "")) if unit else cells
    plain = pc.match_substring_regex(bare, rf"^-?[0-9]+([{mark}][0-9]*)?([eE][+-]?[0-9]+)?$")
    spelled = pc.if_else(plain, pc.replace_substring(bare, ",", ".") if mark == "," else bare, None)
    values = np.array(spelled.cast(pa.float64()).to_numpy())
    rest = ~plain.to_numpy()
    texts, which = distinct(cells.filter(rest))
    values[rest] = np.array([number(text, unit, mark) for text in texts])[which]
    unreadable = rest & np.isnan(values)
    unreadable[rest] &= np.array([not is_gap(text) for text in texts], bool)[which]
    return values, unreadable
