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
from twa.fit.reading import limits
from twa.fit.reading.table import Sheet, column_names, trimmed

_RECORDS_AT_ONCE = 2_000
# Numbers stay as they are spelled, since a key may have numbers and text in turn.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, strict=False).decode


def looks_like_json(start: str) -> bool:
    return bool(re.match(r'[\s\ufeff]*(\[\s*\{|\{\s*["}])', start))


def json_sheet(path: Path, lines: Iterable[str]) -> Sheet:
    records = _records(path, lines)
    keys: dict[str, None] = {}
    parts, count = [], 0
    while batch := list(islice(records, _RECORDS_AT_ONCE)):
        own_keys = dict.fromkeys(key for record in batch for key in record)
        keys |= own_keys
        count += len(batch)
        limits.check_size(count, len(keys), path)
        fields = pa.struct([(key, pa.string()) for key in own_keys])
        parts.append(pa.Table.from_struct_array(pa.array(batch, fields)))
    table = pa.concat_tables(parts, promote_options="default")
    merged = _merged({key: table[key] for key in keys})
    columns = dict(zip(column_names(merged), map(trimmed, merged.values()), strict=True))
    return Sheet(path, columns, np.arange(1, count + 1), "record")


def _merged(columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """The columns, with the spellings of one key as one, unless some record has both."""
    first_spellings: dict[str, str] = {}
    for name in list(columns):
        first = first_spellings.setdefault(name_key(name), name)
        if first == name:
            continue
        if not pc.any(pc.and_(columns[first].is_valid(), columns[name].is_valid())).as_py():
            columns[first] = pc.coalesce(columns[first], columns.pop(name))
    return columns


def _records(path: Path, lines: Iterable[str]) -> Iterator[dict[str, str]]:
    numbered = enumerate(lines, 1)
    is_first = True
    for number, line in numbered:
        if is_first and line.lstrip().startswith("["):
            records = _parsed(path, number, line + "".join(rest for _, rest in numbered))
            for place, record in enumerate(records, 1):
                yield _cells(record, f"{path}, record {place}")
        elif line.strip():
            is_first = False
            record = _parsed(path, number, line.rstrip().removesuffix(","))
            yield _cells(record, f"{path}, line {number}")


def _parsed(path: Path, line: int, text: str) -> Any:
    """The JSON value in `text`, which starts on that line of the file."""
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {line + error.lineno - 1}, is not JSON: {error.msg}. "
            "Each line must hold one whole object, or the file one list of objects."
        ) from None
    except RecursionError:
        raise UserError(f"{path}, line {line}, is nested too deeply.") from None


def _cells(record: Any, place: str) -> dict[str, str]:
    """A record's cells by their keys. Nested objects give dotted names."""
    if not isinstance(record, dict):
        raise UserError(f'{place}, is not an object such as {{"label": "a"}}.')
    cells: dict[str, str] = {}
    for key, value in record.items():
        name = key if key.isascii() else _text(key)
        if isinstance(value, dict):
            cells |= {f"{name}.{inner}": cell for inner, cell in _cells(value, place).items()}
        else:
            cells[name] = _text(value)
    return cells


def _text(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can escape half of a surrogate pair.
