"""The Arrow table of a frame or a Parquet file as a sheet whose columns keep their types."""

import json
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from twa.errors import UserError
from twa.fit.reading.table import (
    Declared,
    Sheet,
    column_names,
    is_date,
    is_number,
    on_own_clock,
    trimmed,
)

_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_BYTES_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())


def typed_sheet(path: Path, table: pa.Table, notes: list[str]) -> Sheet:
    table = flattened(table)
    categorical = _categorical_in_pandas(table.schema)
    columns: dict[str, pa.ChunkedArray] = {}
    types: dict[str, Declared] = {}
    time_types: dict[str, str] = {}
    names = column_names(table.column_names)
    for name, field, cells in zip(names, table.schema, table.columns, strict=True):
        try:
            columns[name] = _plain(field, cells)
        except pa.ArrowException:
            held = "bytes that are not UTF-8 text" if _is_bytes(field.type) else field.type
            notes.append(f"The column '{name}' is left out: it holds {held}.")
            continue
        if pa.types.is_duration(field.type):
            time_types[name] = f"timedelta64[{field.type.unit}]"
        is_category = pa.types.is_dictionary(field.type) or field.name in categorical
        if is_date(columns[name]):
            continue
        if is_category or field.type in _TEXT_TYPES:
            types[name] = "category"
        elif is_number(cells):
            types[name] = "number"
    return Sheet(path, columns, np.arange(1, len(table) + 1), "row", types, time_types=time_types)


def flattened(table: pa.Table) -> pa.Table:
    """The table with each field of a struct as a column with a dotted name."""
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def _is_bytes(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_dictionary(kind) else kind) in _BYTES_TYPES


def _categorical_in_pandas(schema: pa.Schema) -> set[str]:
    """The columns that pandas noted as categorical. Parquet stores numeric ones as numbers."""
    columns = (schema.pandas_metadata or {}).get("columns", [])
    return {column["field_name"] for column in columns if column["pandas_type"] == "categorical"}


def _plain(field: pa.Field, cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The cells in one of the types that a `Table` holds."""
    if frequency := _period_frequency(field):
        return _period_starts(cells, frequency)
    if pa.types.is_dictionary(cells.type):
        cells = _decoded(cells)
    kind = cells.type
    if pa.types.is_timestamp(kind):
        on_own_clock(cells[:1])  # Raises if the zone is unknown.
        # Parquet has no unit of seconds, and a frame must name its categories as its file does.
        return cells.cast(pa.timestamp("ms", kind.tz)) if kind.unit == "s" else cells
    if pa.types.is_floating(kind):
        return _with_nan_as_null(cells.cast(pa.float64()) if kind == pa.float16() else cells)
    if pa.types.is_duration(kind):
        return cells.cast(pa.int64())
    if is_number(cells) or is_date(cells) or pa.types.is_boolean(kind):
        return cells
    if pa.types.is_nested(kind):
        texts = [json.dumps(cell, default=str) for cell in cells.to_pylist()]
        return pa.chunked_array([texts], pa.string())
    return trimmed(cells.cast(pa.string()))


def _decoded(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = cells.type.value_type
    if kind == pa.string_view():  # Arrow cannot take rows from string views.
        kind = pa.string()
    chunks = [chunk.dictionary.cast(kind).take(chunk.indices) for chunk in cells.chunks]
    return pa.chunked_array(chunks, kind)


def _with_nan_as_null(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    is_nan = pc.is_nan(cells)
    return pc.if_else(is_nan, None, cells) if pc.any(is_nan).as_py() else cells


def _period_frequency(field: pa.Field) -> str | None:
    """The frequency of a column of periods. It is metadata until pandas registers their type."""
    if getattr(field.type, "extension_name", None) == "pandas.period":
        return field.type.freq
    metadata = field.metadata or {}
    if metadata.get(b"ARROW:extension:name") == b"pandas.period":
        return json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    return None


def _period_starts(cells: pa.ChunkedArray, frequency: str) -> pa.ChunkedArray:
    ordinals = cells.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
    periods = pd.PeriodIndex.from_ordinals(ordinals, freq=frequency)
    return pa.chunked_array([pa.array(periods.start_time)])


def as_array(column: "pd.Series[Any]") -> pa.Array:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column), name=column.name)
    try:
        if column.dtype == object:
            column = column.infer_objects()
        return pa.array(column.astype("string") if _needs_text(column) else column)
    except (UnicodeDecodeError, UnicodeEncodeError) as error:
        raise UserError(
            f"The column '{column.name}' holds {error.object[:40]!r}, which is not UTF-8 text. "
            "Decode it, as in .str.decode('cp1252'), or drop it."
        ) from None
    except (pa.ArrowException, TypeError):
        raise UserError(
            f"The column '{column.name}' has the type {column.dtype}, which cannot be used. "
            "Convert it or drop it."
        ) from None


def _needs_text(column: "pd.Series[Any]") -> bool:
    """Whether the column holds paths, bytes, mixed objects, or the intervals of `pandas.cut`."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        kind = column.dtype.categories.dtype
        return kind == "object" or isinstance(kind, pd.IntervalDtype)
    if column.dtype != object:
        return isinstance(column.dtype, pd.IntervalDtype)
    # pandas also keeps dates as objects, and truth values that have gaps.
    return set(map(type, column.dropna())) not in ({date}, {bool})
