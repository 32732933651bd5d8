"""JSON Lines, or one JSON list of objects, as a sheet of text."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.errors import UserError
from twa.fit.columns.cells import name_key
from twa.fit.reading.ragged import RaggedRows
from twa.fit.reading.table import Sheet, column_names, trimmed

_RECORDS_AT_ONCE = 2_000
# Numbers stay as they are spelled, since a key may have numbers and text in turn.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def looks_like_json(start: str) -> bool:
    return bool(re.match(r'\s*(\[\s*\{|\{\s*["}])', start))


def json_sheet(path: Path, lines: Iterable[str]) -> Sheet:
    records = _records(path, lines)
    places: dict[str, int] = {}
    gathered, count = RaggedRows(path), 0
    while batch := [_cells(path, record) for record in islice(records, _RECORDS_AT_ONCE)]:
        found = [places.setdefault(key, len(places)) for row in batch for key in row]
        gathered.add([list(row.values()) for row in batch], len(places), np.array(found, np.int32))
        count += len(batch)
    merged = _merged(dict(zip(places, gathered.columns(), strict=True)))
    columns = dict(zip(column_names(merged), map(trimmed, merged.values()), strict=True))
    return Sheet(path, columns, np.arange(1, count + 1), "record")


def _merged(columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Spellings of one key are one column, unless some record has both."""
    first_spellings: dict[str, str] = {}
    for name in list(columns):
        first = first_spellings.setdefault(name_key(name), name)
        if first == name:
            continue
        if not pc.any(pc.and_(columns[first].is_valid(), columns[name].is_valid())).as_py():
            columns[first] = pc.coalesce(columns[first], columns.pop(name))
    return columns


def _records(path: Path, lines: Iterable[str]) -> Iterator[Any]:
    numbered = enumerate(lines, 1)
    is_first = True
    for number, line in numbered:
        if is_first and line.lstrip().startswith("["):
            yield from _decoded(path, number, line + "".join(rest for _, rest in numbered))
        elif line.strip():
            is_first = False
            yield _decoded(path, number, line.rstrip().removesuffix(","))


def _decoded(path: Path, line: int, text: str) -> Any:
    """`text` starts on that line."""
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {line + error.lineno - 1}, is not JSON: {error.msg}. "
            "Each line must hold one whole object, or the file one list of objects."
        ) from None


def _cells(path: Path, record: Any) -> dict[str, str]:
    """Nested objects give dotted names."""
    if not isinstance(record, dict):
        raise UserError(f'{path} has a record that is no object such as {{"label": "a"}}.')
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= {f"{key}.{inner}": cell for inner, cell in _cells(path, value).items()}
        else:
            cells[key] = _text(value)
    return cells


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can escape half of a surrogate pair.
