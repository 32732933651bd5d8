"""One or several files as one table of text."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from twa.data.table import limits
from twa.data.table.cells import name_key
from twa.data.table.charsets import as_utf8
from twa.data.table.delimited import read_delimited
from twa.data.table.parquet import read_parquet
from twa.data.table.records import read_records
from twa.data.table.sheet import Search, Sheet
from twa.data.table.unpacking import ZIP, unpacked
from twa.data.table.workbooks import read_workbook
from twa.errors import UserError, suggest

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


class Table:
    """Sheets end to end. A column answers to any spelling of its name."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self.sheets = sheets
        self._positions = [
            {name_key(name): k for k, name in enumerate(sheet.cells.column_names)}
            for sheet in sheets
        ]
        spelled = (name for sheet in reversed(sheets) for name in sheet.cells.column_names)
        self._names = {name_key(name): name for name in spelled}
        self._starts = np.cumsum([0, *(len(sheet.lines) for sheet in sheets)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def names(self) -> list[str]:
        """Sorted, so that the order of a file's columns changes nothing."""
        return [self._names[key] for key in sorted(self._names)]

    def lacking(self, name: str) -> list[Sheet]:
        pairs = zip(self.sheets, self._positions, strict=True)
        return [sheet for sheet, positions in pairs if name_key(name) not in positions]

    def require(self, name: str, advice: str = "") -> None:
        if lacking := self.lacking(name):
            hint = suggest(name, [each[:40] for each in lacking[0].cells.column_names[:50]])
            raise UserError(f"{lacking[0].path} has no column '{name}'. {hint} {advice}".strip())
        if not self.lacking(f"{name} (2)"):
            raise UserError(f"{self.sheets[0].path} has two columns '{name}'. Rename one.")

    def parts(self, name: str) -> Iterator[pa.ChunkedArray]:
        """Each sheet's cells of a column. They are empty where it lacks the column."""
        for sheet, positions in zip(self.sheets, self._positions, strict=True):
            if name_key(name) in positions:
                yield sheet.cells.column(positions[name_key(name)])
            else:
                yield pa.chunked_array([pa.repeat("", len(sheet.lines))])

    def column(self, name: str) -> pa.ChunkedArray:
        chunks = [chunk for part in self.parts(name) for chunk in part.chunks]
        return pa.chunked_array(chunks, pa.string())

    def place(self, row: int) -> str:
        number = int(np.searchsorted(self._starts, row, side="right")) - 1
        return self.sheets[number].place(row - self._starts[number])

    def only(self, kept: Mask) -> "Table":
        if kept.all():
            return self
        pairs = zip(self.sheets, np.split(kept, self._starts[1:-1]), strict=True)
        return Table([replace(s, cells=s.cells.filter(k), lines=s.lines[k]) for s, k in pairs])


def distinct(cells: pa.ChunkedArray) -> tuple[list[str], Indices]:
    """The different texts, and which of them each cell has."""
    texts = pc.unique(cells.cast(pa.large_string()))
    return texts.to_pylist(), pc.index_in(cells, texts).to_numpy().astype(np.int64)


def read_table(paths: Sequence[Path], search: Search) -> Table:
    check_files(paths)
    table = Table([sheet for path in paths for sheet in _sheets(path, search)])
    limits.check_size(len(table), len(table.names), "the table")
    pa.default_memory_pool().release_unused()
    return table


def check_files(paths: Sequence[Path]) -> None:
    seen = set()
    for path in paths:
        if path.is_dir():
            raise UserError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}")
        if not path.exists():
            raise UserError(f"There is no file {path}.")
        if path.resolve() in seen:
            raise UserError(f"{path} is named twice.")
        seen.add(path.resolve())
    size = sum(path.stat().st_size for path in paths)
    limits.check(size, limits.BYTES, "bytes of data", "Take a sample of the rows.")


def _sheets(path: Path, search: Search) -> list[Sheet]:
    content = unpacked(path)
    if content.startswith(b"PAR1\x15"):
        return [read_parquet(path, content, search)]
    if content.startswith((ZIP, _OLD_EXCEL)):
        return read_workbook(path, content, search)
    content = as_utf8(content, search.reading.encoding, path, search.notes)
    start = b"".join(content[:1000].split())
    if start.startswith((b'{"', b"{}", b"[{")) or path.suffix.lower() in (".jsonl", ".ndjson"):
        return [read_records(path, content)]
    return [read_delimited(path, content, search)]
