"""From files to a table. A file's format is told by its content."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pyarrow as pa
from python_calamine import CalamineError

from twa.errors import UserError
from twa.fit.columns.rows import DatedRows, dated_rows
from twa.fit.reading import limits
from twa.fit.reading.decoding import decoded_lines, first_characters, guessed_encoding
from twa.fit.reading.delimited import count_cells, delimited_sheet
from twa.fit.reading.description import Description
from twa.fit.reading.json_records import json_sheet, looks_like_json
from twa.fit.reading.parquet import parquet_cells, parquet_sheet
from twa.fit.reading.photo_folders import photo_sheet
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Sheet, Table
from twa.fit.reading.unpacking import ZIP_START, Content, start_of
from twa.fit.reading.workbooks import workbook_sheets

_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (ZIP_START, b"\xd0\xcf\x11\xe0")


def read_rows(description: Description) -> DatedRows:
    return dated_rows(read_files(description), description)


def read_files(description: Description) -> Table:
    request = ReadRequest(description.required_columns(), description)
    return read_table(paths_of(description), request)


def paths_of(description: Description) -> list[Path]:
    return [Path(file).expanduser() for file in description.files]


def check_files(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file {path}.")
    limits.check_bytes(sum(path.stat().st_size for path in paths), "the files")


def read_table(paths: Sequence[Path], request: ReadRequest) -> Table:
    check_files(paths)
    sources = _different_sources(paths, request.notes)
    _check_cells([source for source in sources if isinstance(source, Content)], request)
    sheets: list[Sheet] = []
    for source in sources:
        if isinstance(source, Path):
            sheets.append(photo_sheet(source, request))
            continue
        with _opened(source) as file:
            sheets += _sheets_in(source.path, file, request)
    table = Table(sheets, request.wanted, request.notes)
    limits.check_size(len(table), len(table.names), "the table")
    pa.default_memory_pool().release_unused()
    return table.with_gaps(request.reading.gaps)


def _different_sources(paths: Sequence[Path], notes: list[str]) -> list[Content | Path]:
    """Each folder, and the content of each file that is no copy of an earlier one."""
    sources: list[Content | Path] = []
    by_size: dict[int, list[Content]] = {}
    for path in paths:
        if path.is_dir():
            sources.append(path)
            continue
        content = Content(path)
        alike = by_size.setdefault(content.size, [])
        if same := next((other for other in alike if other.digest == content.digest), None):
            notes.append(f"{path} is the same as {same.path}, and is read only once.")
        else:
            alike.append(content)
            sources.append(content)
    return sources


def _check_cells(contents: Sequence[Content], request: ReadRequest) -> None:
    """Before any file is held in memory. Each reader checks its own exact size later."""
    is_large = sum(content.size for content in contents) > limits.CELLS  # A cell takes a byte.
    cells = 0
    for content in contents:
        with _opened(content) as file:
            start = start_of(file)
            if start.startswith(_PARQUET_START):
                cells += parquet_cells(file)
            elif is_large and not start.startswith(_WORKBOOK_STARTS):
                # Separators and line ends are the same bytes in any encoding.
                head = first_characters(file, request.reading.encoding)
                cells += 0 if looks_like_json(head) else count_cells(file, head, request)
        limits.check_cells(cells, content.path if len(contents) == 1 else "the files")


@contextmanager
def _opened(content: Content) -> Iterator[IO[bytes]]:
    try:
        with content.opened() as file:
            yield file
    except (pa.ArrowException, CalamineError) as error:
        reason = " ".join(str(error).split())
        raise UserError(f"{content.path} cannot be read: {reason[:200]}") from None


def _sheets_in(path: Path, file: IO[bytes], request: ReadRequest) -> list[Sheet]:
    start = start_of(file)
    if start.startswith(_PARQUET_START):
        return [parquet_sheet(path, file, request.notes)]
    if start.startswith(_WORKBOOK_STARTS):
        return workbook_sheets(path, file.read(), request)
    encoding = request.reading.encoding or guessed_encoding(path, file, request.notes)
    if looks_like_json(first_characters(file, encoding)):
        return [json_sheet(path, decoded_lines(path, file, encoding, longest=limits.BYTES))]
    return [delimited_sheet(path, decoded_lines(path, file, encoding), request)]
