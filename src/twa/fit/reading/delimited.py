"""CSV and its relatives as a sheet of text."""

import io
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from twa.errors import UserError
from twa.fit.reading import limits
from twa.fit.reading.grids import HEAD_ROWS, sheet_from
from twa.fit.reading.quoting import Splitter
from twa.fit.reading.ragged import RaggedRows
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Sheet, counted

_SEPARATORS = ";\t|, "
"""Of those that fit equally well, the first is taken."""
_HEAD_CHARACTERS = 2**20
_CELLS_AT_ONCE = 200_000


class _Layout(NamedTuple):
    separator: str
    width: int
    """The header's, or else the usual one."""
    widest: int
    """The most cells that a row of the table can have."""
    fitness: tuple[int, bool, int]


def delimited_sheet(path: Path, lines: Iterator[str], request: ReadRequest) -> Sheet:
    head = _head(lines)
    if not "".join(head).strip():
        raise UserError(f"{path} is empty.")
    separator, width, widest, _ = _layout(head, request)
    limits.check_size(1, widest, path)

    rows = Splitter(separator, width).rows(chain(head, lines))
    gathered, numbers = RaggedRows(path), []
    doubts: dict[str, list[int]] = {}
    while batch := list(islice(rows, max(HEAD_ROWS, _CELLS_AT_ONCE // widest))):
        for line, cells, doubt in batch:
            numbers.append(line)
            if len(cells) > widest + 1:  # One more cell shows that a row is too long.
                cells[widest:] = ["".join(cells[widest:])]
            if doubt:
                doubts.setdefault(doubt, []).append(line)
        texts = [row.cells for row in batch]
        gathered.add(texts, max(map(len, texts)))
    for doubt, places in doubts.items():
        where = f"first: {path.name}, line {places[0]}"
        request.notes.append(f"{doubt} in {counted(len(places), 'row')} ({where}).")
    grid = pa.table({str(place): cells for place, cells in enumerate(gathered.columns())})
    return sheet_from(path, grid, np.array(numbers), "line", request)


def count_cells(file: IO[bytes], start: str, request: ReadRequest) -> int:
    """About how many a file that starts so has, or else enough to pass the limit."""
    if not start.strip():
        return 0
    separator, width, _, _ = _layout(_head(io.StringIO(start)), request)
    file.seek(0)
    line_ends = separators = cells = 0
    while cells <= limits.CELLS and (block := file.read(2**22)):
        line_ends += block.count(b"\n") or block.count(b"\r")
        separators += block.count(separator.encode())
        cells = min(line_ends * width, line_ends + separators)  # Cells may hold either.
    return cells


def _head(lines: Iterable[str]) -> list[str]:
    """Enough of the first lines to show the layout, however wide or long their cells are."""
    head, size = [], 0
    for line in lines:
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) > 2:
            break
    return head


def _layout(head: list[str], request: ReadRequest) -> _Layout:
    layouts = (_layout_with(separator, head, request) for separator in _SEPARATORS)
    return max(layouts, key=lambda layout: layout.fitness)


def _layout_with(separator: str, head: list[str], request: ReadRequest) -> _Layout:
    """The best separator is the one that shows the most wanted names in one row.

    Among equals, any that splits the lines beats a space. Then the most rows of one width decide.
    """
    found = []
    for row in islice(Splitter(separator).rows(head), HEAD_ROWS):
        cells = [cell.strip() for cell in row.cells[: limits.COLUMNS]]
        found.append((request.count_wanted(cells), len(row.cells)))
    names, header_width = max(found)
    widths = Counter(width for _, width in found)
    usual_width, rows_of_that_width = widths.most_common(1)[0]
    has_header = names > len(request.wanted) / 2
    width, widest = (header_width, header_width) if has_header else (usual_width, max(widths))
    splits = min(width, usual_width) > 1  # Under a header of one name, a space is part of a cell.
    regularity = (separator != " ", rows_of_that_width) if splits else (False, 0)
    return _Layout(separator, width, widest, (names, *regularity))
