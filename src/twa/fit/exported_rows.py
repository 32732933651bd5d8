"""The rows that an exported model is given: Python values, or a plain CSV file.

Exported models carry a copy of this module, so it needs only numpy and other such copies.
"""

import csv
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twa.data.encoding import ColumnFacts
from twa.fit.columns.cells import evident_mark, matched, name_key, number, tidy

Row = Mapping[str, Any]
_MISSING_VALUES = ("None", "nan", "<NA>", "NaT")
"""How Python, numpy and pandas print theirs."""


class RowCells:
    """Rows of Python values, as the `Cells` of the schema. `about` is the export's model.json."""

    def __init__(self, rows: Sequence[Row], about: Mapping[str, Any]) -> None:
        self._count = len(rows)
        self._gaps: Collection[str] = about.get("gaps", ())
        keys = {" ".join(tidy(str(key)).split()): key for row in rows for key in row}
        present = matched(about["inputs"], keys)
        self._cells: dict[str, list[Any]] = {}
        optional = [column["name"] for column in about["columns"] if column["kind"] == "words"]
        for name in about["inputs"]:
            if name in present:
                self._cells[name] = [row.get(keys[present[name]]) for row in rows]
            elif name in optional:
                self._cells[name] = [None] * len(rows)
            else:
                raise ValueError(f"The rows have no column '{name}'.")
        self.has_times = False
        if (time := about.get("time")) and (key := matched([time], keys).get(time)):
            self._cells[time] = [row.get(keys[key]) for row in rows]
            self.has_times = any(self.texts(time))
        # One column may show the decimal mark of the others.
        numeric = [column["name"] for column in about["columns"] if column["kind"] == "number"]
        self._common_mark = evident_mark(text for name in numeric for text in self._strings(name))

    def __len__(self) -> int:
        return self._count

    def numbers(self, column: ColumnFacts) -> tuple[NDArray[np.float64], list[str]]:
        name, unit = column["name"], column["unit"]
        mark = evident_mark(self._strings(name), unit) or self._common_mark or column["decimal"]
        texts = self.texts(name)
        values = np.array(
            [
                number(text, unit, mark if isinstance(cell, str) else ".")
                for cell, text in zip(self._cells[name], texts, strict=True)
            ]
        )
        values[np.abs(values) >= np.finfo(np.float32).max] = np.nan
        words = [texts[row] for row in np.flatnonzero(np.isnan(values)) if texts[row]]
        if not words:
            return values, []
        return values, [f"Taken as gaps: {len(words):,} cells of '{name}', such as '{words[0]}'."]

    def distinct(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        texts, which = np.unique(np.array(self.texts(name), object), return_inverse=True)
        return list(texts), which

    def texts(self, name: str) -> list[str]:
        return [self._text(cell) for cell in self._cells[name]]

    def paths(self, name: str) -> list[Any]:
        return self._cells[name]

    def _text(self, cell: Any) -> str:
        """It is empty for a gap."""
        if not isinstance(cell, str) and str(cell) in _MISSING_VALUES:
            return ""
        text = tidy(str(cell))
        return "" if text in self._gaps else text

    def _strings(self, name: str) -> set[str]:
        return {cell for cell in self._cells[name] if isinstance(cell, str)}


def rows_in(path: Path, about: Mapping[str, Any]) -> Iterator[Row]:
    """Of a plain UTF-8 file, with commas, semicolons or tabs."""
    csv.field_size_limit(2**30)
    with path.open(encoding="utf-8-sig", newline="") as file:
        separator = max(",;\t", key=file.readline().count)
        file.seek(0)
        lines = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        names = next(lines, [])
        if about["header"] and not matched(about["inputs"], names):  # The first line is a row.
            names = _names_given_at_fitting(about, len(names))
            file.seek(0)
        photo_columns = matched([about["image"]], names).values() if about["image"] else ()
        for cells in lines:
            if not "".join(cells).strip():
                continue
            if len(cells) != len(names):
                raise ValueError(
                    f"{path} has a row of {len(cells)} cells, and {len(names)} columns."
                )
            row: dict[str, Any] = dict(zip(names, cells, strict=True))
            for name in photo_columns:
                row[name] = path.parent / row[name].strip()
            yield row


def _names_given_at_fitting(about: Mapping[str, Any], count: int) -> list[str]:
    """For a file of `count` columns with no header. It may lack the label."""
    names: list[str] = about["header"]
    if count == len(names):
        return names
    return [name for name in names if name_key(name) != name_key(about["label"])]
