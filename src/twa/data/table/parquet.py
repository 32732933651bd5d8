"""Parquet."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from twa.data.table import limits
from twa.data.table.sheet import Search, Sheet
from twa.errors import UserError


def read_parquet(path: Path, content: bytes, search: Search) -> Sheet:
    names, columns = [], []
    try:
        file = parquet.ParquetFile(pa.BufferReader(content))
        limits.check_size(file.metadata.num_rows, file.metadata.num_columns, path)
        table = file.read()
        while any(pa.types.is_struct(field.type) for field in table.schema):
            table = table.flatten()
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} cannot be read as Parquet: {error}") from None
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append(_as_text(column))
            names.append(name)
        except (pa.ArrowException, TypeError):
            search.notes.append(f"The column '{name}' is left out: it holds {column.type}.")
    return Sheet.of(path, names, columns, np.arange(1, len(table) + 1), "row")


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if getattr(column.type, "extension_name", "") == "pandas.period":
        raise TypeError  # Its numbers count periods from 1970, and would pass for years.
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp(column.type.unit))  # In UTC.
    if pa.types.is_nested(column.type):
        cells = [None if cell is None else json.dumps(cell) for cell in column.to_pylist()]
        return pa.chunked_array([cells], pa.string())
    return column.cast(pa.string())
