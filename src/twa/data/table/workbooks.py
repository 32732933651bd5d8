"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from twa.data.table.sheet import HEAD, Row, Search, Sheet, find_header, is_blank, sheet_from
from twa.errors import UserError, suggest


def read_workbook(path: Path, content: bytes, search: Search) -> list[Sheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in search.reading.sheet:
            if name not in book.sheet_names:
                raise UserError(f"{path} has no sheet '{name}'. {suggest(name, book.sheet_names)}")
        pages = [book.get_sheet_by_name(name) for name in search.reading.sheet or book.sheet_names]
    except CalamineError as error:
        raise UserError(f"{path} cannot be read as a workbook: {error}.") from None
    if not search.reading.sheet:
        pages = [_the_table(path, pages, search)]
    return [sheet_from(path, _rows(page), search, f"sheet {page.name}, row") for page in pages]


def _the_table(path: Path, pages: list[CalamineSheet], search: Search) -> CalamineSheet:
    def fit(page: CalamineSheet) -> tuple[int, bool]:
        head = list(islice((cells for _, cells in _rows(page) if not is_blank(cells)), HEAD))
        found, given, _ = find_header(head, search).fit if head else (-1, 0, 0)
        return found, given > 0

    fits = [fit(page) for page in pages]
    best = [page for page, each in zip(pages, fits, strict=True) if each == max(fits)]
    if len(best) > 1 and max(fits) > (0, False):
        names = ", ".join(f"'{page.name}'" for page in best)
        raise UserError(f"{path} has the columns on the sheets {names}. Choose with --sheet.")
    if len(pages) > 1:
        search.notes.append(f"Of {path.name}, only the sheet '{best[0].name}' was read (--sheet).")
    return best[0]


def _rows(page: CalamineSheet) -> Iterator[Row]:
    if page.start is not None:
        for line, cells in enumerate(page.iter_rows(), 1):
            yield line, [_spelled(cell) for cell in cells]


def _spelled(cell: Any) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
