"""Reading files and folders of photos into one table. A file's content tells its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from twa.errors import UserError
from twa.fit.reading import limits
from twa.fit.reading.archives import ZIP_START, Content
from twa.fit.reading.decoding import decoded_lines, encoding_of
from twa.fit.reading.delimited import delimited_sheet
from twa.fit.reading.json_records import json_sheet, looks_like_json
from twa.fit.reading.parquet import parquet_sheet
from twa.fit.reading.photo_folders import photo_sheet
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Sheet, Table
from twa.fit.reading.workbooks import workbook_sheets

if TYPE_CHECKING:  # An export runs this module without pydantic.
    from twa.fit.reading.description import Description

_PARQUET_START = b"PAR1\x15"
_WORKBOOK_STARTS = (ZIP_START, b"\xd0\xcf\x11\xe0")


def read_files(description: "Description") -> Table:
    request = ReadRequest(description.required_columns(), description)
    return read_table(paths_of(description), request)


def paths_of(description: "Description") -> list[Path]:
    return [Path(file).expanduser() for file in description.files]


def check_files(paths: Sequence[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise UserError(f"There is no file {path}.")
    limits.check_bytes(sum(path.stat().st_size for path in paths), "the files")


def read_table(paths: Sequence[Path], request: ReadRequest) -> Table:
    """The rows of all the files, end to end. A copy of an earlier file is skipped."""
    check_files(paths)
    sheets: list[Sheet] = []
    seen: dict[bytes, Path] = {}
    for path in paths:
        if path.is_dir():
            sheets.append(photo_sheet(path, request))
            continue
        content = Content(path)
        if same := seen.get(content.digest):
            request.notes.append(f"{path} is the same as {same}, and is read only once.")
            continue
        seen[content.digest] = path
        sheets += _sheets_in(content, request)
        limits.check_cells(sum(len(s.lines) * len(s.columns) for s in sheets), "the files")
    table = Table(sheets, request.wanted, request.notes)
    limits.check_size(len(table), len(table.names), "the table")
    pa.default_memory_pool().release_unused()
    return table.with_gaps(request.reading.gaps)


def _sheets_in(content: Content, request: ReadRequest) -> list[Sheet]:
    path, start = content.path, content.start
    with content.open() as file:
        if start.startswith(_PARQUET_START):
            return [parquet_sheet(path, file.read(), request.notes)]
        if start.startswith(_WORKBOOK_STARTS):
            return workbook_sheets(path, file.read(), request)
        encoding = encoding_of(start, request)
        if looks_like_json(start.decode(encoding, "replace")):
            return [json_sheet(path, decoded_lines(path, file, encoding, longest=limits.BYTES))]
        return [delimited_sheet(path, decoded_lines(path, file, encoding), request)]
