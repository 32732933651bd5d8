"""JSON Lines, and JSON that holds one list of objects."""

import io
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from twa.data.table import limits
from twa.data.table.cells import name_key
from twa.data.table.sheet import Sheet
from twa.errors import UserError

# Numbers stay as they are spelled, like every other cell.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode


def read_records(path: Path, content: bytes) -> Sheet:
    is_list = content.lstrip().startswith(b"[")
    records = _listed(path, content) if is_list else _by_line(path, content)
    lines: list[int] = []
    batches = []
    spellings: dict[str, str] = {}
    while batch := list(islice(records, 10_000)):
        lines += [line for line, _ in batch]
        rows = [_flat(record, f"{path}, record {line}") for line, record in batch]
        columns: dict[str, list[str]] = {}
        for key in dict.fromkeys(key for row in rows for key in row):
            name = spellings.setdefault(name_key(key), key)
            limits.check_size(len(lines), len(spellings), path)
            others = columns.get(name, [""] * len(rows))
            columns[name] = [row.get(key) or cell for row, cell in zip(rows, others, strict=True)]
        try:
            batches.append(pa.table(columns))
        except UnicodeError:  # Half of an escaped pair, as where a text was cut.
            mended = {
                k: [c.encode(errors="replace").decode() for c in v] for k, v in columns.items()
            }
            batches.append(pa.table(mended))
    if not spellings:
        raise UserError(f"{path} is empty.")
    table = pa.concat_tables(batches, promote_options="default")
    return Sheet.of(path, table.column_names, table.columns, lines, "record" if is_list else "line")


def _listed(path: Path, content: bytes) -> Iterator[tuple[int, Any]]:
    try:
        return enumerate(_decode(content.decode()), 1)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}, is not JSON: {error.msg}.") from None


def _by_line(path: Path, content: bytes) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8"), 1):
        if text := text.strip().lstrip("\ufeff").removesuffix(","):
            try:
                yield line, _decode(text)
            except json.JSONDecodeError as error:
                raise UserError(
                    f"{path}, line {line}, is not JSON: {error.msg}. "
                    "Each line must hold one whole object, or the file one list of objects."
                ) from None


def _flat(record: Any, where: str) -> dict[str, str]:
    """Nested objects give dotted names."""
    if not isinstance(record, dict):
        raise UserError(f'{where}, is not an object such as {{"time": 2020, "label": "a"}}.')
    cells = {}
    for key, value in record.items():
        if isinstance(value, str):
            cells[key] = value
        elif isinstance(value, dict):
            cells |= {f"{key}.{inner}": cell for inner, cell in _flat(value, where).items()}
        else:
            cells[key] = "" if value is None else json.dumps(value, ensure_ascii=False)
    return cells
