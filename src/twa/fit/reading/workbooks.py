"""The sheets of an Excel or OpenDocument workbook, as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from twa.errors import UserError, suggest
from twa.fit.reading import limits
from twa.fit.reading.archives import ZIP_START
from twa.fit.reading.header import HEAD_ROWS, sheet_from_grid
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


def workbook_sheets(path: Path, content: bytes, request: ReadRequest) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(ZIP_START):
            _check_extents(path, content)
        return _sheets(path, CalamineWorkbook.from_filelike(io.BytesIO(content)), request)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"{path} cannot be read: {' '.join(str(error).split())[:200]}") from None


def _sheets(path: Path, book: "CalamineWorkbook", request: ReadRequest) -> list[Sheet]:
    _check_names(path, request.reading.sheet, book.sheet_names)
    sheets = []
    for name in request.reading.sheet or [_likeliest_sheet(path, book, request)]:
        columns = zip(*_rows(book, name), strict=True)
        grid = pa.table({str(index): list(cells) for index, cells in enumerate(columns)})
        lines = np.arange(1, len(grid) + 1)
        sheets.append(sheet_from_grid(path, grid, lines, f"sheet {name}, row", request))
    return sheets


def _check_extents(path: Path, content: bytes) -> None:
    """Refuse a sheet past the limits. Its whole extent takes memory, however empty it is."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    for member in archive.namelist():
        if "sheets/" not in member:
            continue
        start = archive.open(member).read(4096)
        for letters, rows in re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)', start):
            limits.check_size(int(rows), _column_number(letters), path)


def _column_number(letters: bytes) -> int:
    """The number of a column's letters: A is 1, and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_names(path: Path, chosen: Sequence[str], present: list[str]) -> None:
    if unknown := [name for name in chosen if name not in present]:
        raise UserError(f"{path} has no sheet '{unknown[0]}'. {suggest(unknown[0], present)}")


def _likeliest_sheet(path: Path, book: "CalamineWorkbook", request: ReadRequest) -> str:
    """The sheet with the most wanted names in one row. An empty sheet comes last."""
    counts = {
        name: max(map(request.count_wanted, _rows(book, name, HEAD_ROWS)), default=-1)
        for name in book.sheet_names
    }
    if not counts:
        raise UserError(f"{path} is empty.")
    most = max(counts.values())
    best = tuple(name for name, count in counts.items() if count == most)
    if len(best) > 1 and (most > 0 or request.reading.columns):
        raise UserError(f"{path} has tables on the sheets {best}. Choose with --sheet.")
    if len(counts) > 1:
        request.notes.append(f"Of {path.name}, only the sheet '{best[0]}' was read (--sheet).")
    return best[0]


def _rows(book: "CalamineWorkbook", name: str, most: int | None = None) -> list[list[str]]:
    sheet = book.get_sheet_by_name(name)
    if sheet.start is None:  # It is empty.
        return []
    rows = [[_text(cell) for cell in row] for row in islice(sheet.iter_rows(), most)]
    # A merged cell's value is only in its first row. The rows begin at the first used column.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and 0 <= (column := left - sheet.start[1]) < len(rows[top]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]
    return rows


def _text(cell: object) -> str:
    """A cell as text. Whole numbers lose the .0 that they have from being stored as floats."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
