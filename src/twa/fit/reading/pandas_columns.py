"""A pandas column as an Arrow array."""

from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from twa.errors import UserError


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
