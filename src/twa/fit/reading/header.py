"""Finding the header and the rows of data in a grid of cells from a CSV file or a workbook."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.errors import UserError
from twa.fit.columns.cells import name_key
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Indices, Mask, Sheet, column_names, counted, is_filled, trimmed

HEAD_ROWS = 200
"""How many rows are searched for the header."""
_Row = Sequence[str | None]


def sheet_from_grid(
    path: Path, grid: pa.Table, lines: Indices, line_word: str, request: ReadRequest
) -> Sheet:
    """The table under any titles in `grid`, where a row that ends early has nulls.

    `lines` numbers the grid's rows for messages.
    """
    head = list(zip(*(cells.to_pylist() for cells in grid[:HEAD_ROWS].columns), strict=True))
    start, headers = _find_header(path, head, request)
    body, lines = grid[start:].columns, lines[start:]
    if start > 1:
        first = lines[0] if len(lines) else 0
        request.notes.append(f"The table in {path.name} starts at {line_word} {first}.")

    width = len(headers)
    columns = dict(zip(column_names(headers), map(trimmed, body[:width]), strict=True))
    is_long = _too_long(list(columns.values()), body[width:], len(lines))
    if is_long.any():
        raise UserError(
            f"{path}, {line_word} {lines[is_long][0]}, has more cells than the table's {width} "
            "columns. Put a cell in quotes if it holds the separator."
        )
    is_short = np.asarray(body[width - 1].is_null())
    return _with_data_only(Sheet(path, columns, lines, line_word), headers, is_short, request.notes)


def _too_long(columns: list[pa.ChunkedArray], extra: list[pa.ChunkedArray], rows: int) -> Mask:
    """The rows with a cell beyond the header. An empty one counts, unless most rows have one."""
    is_long = _any_filled(map(trimmed, extra), rows)
    if extra:
        is_data = _any_filled(columns, rows)
        has_extra = is_data & np.asarray(extra[0].is_valid())
        if has_extra.sum() <= is_data.sum() / 2:  # Its cells may have shifted into a gap.
            is_long |= has_extra
    return is_long


def _with_data_only(sheet: Sheet, headers: list[str], is_short: Mask, notes: list[str]) -> Sheet:
    """The sheet without blank rows, comments, and the repeated headers of joined files."""

    def note(rows: Mask, message: str) -> None:
        if rows.any():
            place = f"{sheet.path.name}, {sheet.line_word} {sheet.lines[rows][0]}"
            notes.append(f"{message.format(counted(int(rows.sum()), 'row'))} (first: {place}).")

    first, *others = sheet.columns.values()
    has_others = _any_filled(others, len(sheet.lines))
    is_blank = ~is_filled(first) & ~has_others
    is_comment = np.asarray(pc.match_substring_regex(first, "^(#|```)")) & is_short & ~has_others
    is_header = has_others
    for header, cells in zip(headers[1:10], others[:9], strict=True):
        is_header = is_header & np.asarray(pc.equal(cells, header.strip()))
    is_data = ~(is_blank | is_comment | is_header)

    note(is_comment, "Skipped: {} of comment")
    note(is_header, "Skipped: {} repeating the header")
    note(is_short & is_data, "Filled with gaps: {} with too few cells")
    return sheet if is_data.all() else sheet.only(is_data)


def _any_filled(columns: Iterable[pa.ChunkedArray], rows: int) -> Mask:
    found = np.zeros(rows, bool)
    for cells in columns:
        found |= is_filled(cells)
    return found


def _find_header(path: Path, head: Sequence[_Row], request: ReadRequest) -> tuple[int, list[str]]:
    """The first row of data, and the headers of the columns."""
    widths = [_filled_width(row) for row in head]
    if not any(widths):
        raise UserError(f"{path} is empty.")
    usual_width = Counter(width for width in widths if width).most_common(1)[0][0]
    wanted_counts = [request.count_wanted(row) for row in head]

    has_own_header = max(wanted_counts) > len(request.wanted) / 2
    if request.reading.columns and not has_own_header:
        start = next(index for index, width in enumerate(widths) if width > usual_width / 2)
        return start, _given_headers(path, head[widths.index(usual_width)], request)

    # A title may happen to be a column's name, so among equals a full row wins.
    best = max(range(len(head)), key=lambda row: (wanted_counts[row], widths[row] >= usual_width))
    headers = [cell for cell in head[best] if cell is not None]
    counts = Counter(header.strip() for header in headers)
    if twice := [name for name in request.wanted if counts[name] > 1]:
        raise UserError(f"{path} has two columns '{twice[0]}'. Rename one.")
    return best + 1, headers


def _given_headers(path: Path, usual_row: _Row, request: ReadRequest) -> list[str]:
    """The names in --columns, without the optional one if the rows have no room for it."""
    given = list(request.reading.columns)
    required = [name for name in given if name_key(name) != name_key(request.optional)]
    filled, present = _filled_width(usual_row), sum(cell is not None for cell in usual_row)
    for headers in given, required:
        if filled <= len(headers) <= present:
            return headers
    raise UserError(f"--columns names {len(given)} columns, but {path} has {filled}.")


def _filled_width(row: _Row) -> int:
    """The position of the last cell that is not blank."""
    return max((place for place, cell in enumerate(row, 1) if cell and cell.strip()), default=0)
