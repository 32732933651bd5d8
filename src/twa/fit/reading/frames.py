"""A pandas, polars or Arrow frame as a table whose values keep their types."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from twa.errors import UserError
from twa.fit.columns.given_labels import Classes, Labels, NumericLabels, one_column
from twa.fit.reading import limits
from twa.fit.reading.arrow import as_array, typed_sheet
from twa.fit.reading.table import Table, is_text

LABEL, WEIGHT = "(label)", "(weight)"


def table_of(
    frame: Any, time: str, labels: Labels | None = None, weights: NDArray[Any] | None = None
) -> Table:
    """The frame as a table, with any labels and weights as the columns `LABEL` and `WEIGHT`.

    `time` may name a level of the index.
    """
    table = _as_arrow(frame, time)
    if twice := [name for name, count in Counter(table.column_names).items() if count > 1]:
        raise UserError(f"X has two columns '{twice[0]}'. Rename one.")
    if labels is not None:
        column = _from_numpy(labels, "y") if isinstance(labels, np.ndarray) else labels.column()
        table = _with_column(table, LABEL, column, "y must have one label")
    if weights is not None:
        column = _from_numpy(weights, "sample_weight")
        table = _with_column(table, WEIGHT, column, "sample_weight must have one weight")
    limits.check_size(len(table), table.num_columns, "X")
    notes: list[str] = []
    sheet = typed_sheet(Path("X"), table, notes)
    if isinstance(labels, NumericLabels) and labels.time_type:
        sheet.time_types[LABEL] = labels.time_type
    if isinstance(labels, Classes) and is_text(table[LABEL]):
        sheet.columns[LABEL], sheet.types[LABEL] = table[LABEL], "verbatim"
    return Table([replace(sheet, photo_folder=Path())], notes=notes)


def _as_arrow(frame: Any, time: str) -> pa.Table:
    if isinstance(frame, pd.DataFrame):
        return _from_pandas(frame, time)
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):  # A series has no schema.
        return pa.table(frame)
    raise UserError(
        f"X must be a pandas DataFrame, a polars DataFrame or an Arrow table, with the column "
        f"'{time}'. It is of type {type(frame).__name__}."
    )


def _from_pandas(frame: pd.DataFrame, time: str) -> pa.Table:
    if time in frame.index.names and time not in frame:
        frame = frame.reset_index(time)
    arrays = [as_array(column) for _, column in frame.items()]
    return pa.table(arrays, names=[_name_of(key) for key in frame.columns])


def _name_of(key: Any) -> str:
    return str(tuple(map(str, key))) if isinstance(key, tuple) else str(key)


def _with_column(table: pa.Table, name: str, values: pa.Array, demand: str) -> pa.Table:
    if len(values) != len(table):
        raise UserError(f"{demand} for each of the {len(table):,} rows of X.")
    if name in table.column_names:
        table = table.drop_columns(name)
    return table.append_column(name, values)


def _from_numpy(values: NDArray[Any], name: str) -> pa.Array:
    return as_array(pd.Series(one_column(values, name), name=name))
