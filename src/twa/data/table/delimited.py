"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from twa.data.table.sheet import HEAD, Row, Search, Sheet, find_header, is_blank, sheet_from
from twa.errors import UserError

_SEPARATORS = ",;\t| "
_STANDARD: dict[str, Any] = {"strict": True}
_BACKSLASHES: dict[str, Any] = {"strict": True, "escapechar": "\\"}
_NO_QUOTES: dict[str, Any] = {"quoting": csv.QUOTE_NONE}
_LENIENT: dict[str, Any] = {"strict": False}


class _BadQuotes(UserError):
    pass


def read_delimited(path: Path, content: bytes, search: Search) -> Sheet:
    csv.field_size_limit(2**30)
    separator = max(_SEPARATORS, key=lambda each: _fit(path, content, each, search))
    # Tab-separated files are often written with no regard for quotes.
    others = [_NO_QUOTES] if separator == "\t" else [_BACKSLASHES, _LENIENT]
    failures: list[UserError] = []
    for quoting in (_STANDARD, *others):
        attempt = replace(search, notes=[])
        try:
            sheet = sheet_from(path, _rows(path, content, separator, quoting), attempt)
        except UserError as error:
            failures.append(error)
            if not isinstance(failures[0], _BadQuotes):
                break
        else:
            search.notes.extend(attempt.notes)
            return sheet
    raise failures[0]


def _fit(path: Path, content: bytes, separator: str, search: Search) -> tuple[int, ...]:
    rows = _rows(path, content[: 2**22], separator, {})
    head = list(islice((cells for _, cells in rows if not is_blank(cells)), HEAD))
    found, given, regular = find_header(head, search).fit if head else (0, 0, 0)
    return found, given, separator != " ", regular


def _rows(path: Path, content: bytes, separator: str, quoting: dict[str, Any]) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8", errors="replace", newline="")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, **quoting)
    line = 1
    try:
        for cells in reader:
            if quoting is _LENIENT and reader.line_num > line:
                raise csv.Error  # An open quote would swallow the rows after it.
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise _BadQuotes(
            f"{path}, line {line}, has a quote that is not closed at the end of its cell. "
            'Inside a quoted cell, write a quote twice: "".'
        ) from None
