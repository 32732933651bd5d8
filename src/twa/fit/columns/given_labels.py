"""An estimator's `y`, which comes beside the frame and may be of any type."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from twa.errors import UserError
from twa.fit.reading.arrow import as_array, typed_sheet
from twa.fit.reading.table import Floats, Indices, as_text, is_text


def one_column(given: Any, name: str) -> NDArray[Any]:
    """A flat array of a list, an array, a series, or a frame of one column."""
    values = np.asarray(given)
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise UserError(f"{name} must be one column, but has the shape {values.shape}.")
    return values.ravel()


@dataclass(frozen=True)
class Classes:
    """A classifier's labels. Two are one class only if they are equal, however alike they look."""

    each: NDArray[Any]
    """The different labels, in order."""
    which: Indices
    """The index of each row's label, or -1 for a gap."""

    @classmethod
    def of(cls, y: Any) -> "Classes":
        labels = one_column(y, "y")
        is_known, which = ~pd.isna(labels), np.full(len(labels), -1)
        try:
            each, which[is_known] = np.unique(labels[is_known], return_inverse=True)
        except TypeError:
            raise UserError("y mixes types, such as text and numbers. Give it one type.") from None
        return cls(each, which)

    def column(self) -> pa.ChunkedArray:
        return self._in_arrow().take(pa.array(self.which, mask=self.which < 0))

    def names(self) -> list[str]:
        """The name of each class in a model."""
        each = self._in_arrow()
        if not is_text(each):
            each = typed_sheet(Path(), pa.table({"y": each}), []).columns["y"]
        return as_text(each).to_pylist()

    def _in_arrow(self) -> pa.ChunkedArray:
        each = pa.table({"y": as_array(pd.Series(self.each, name="y"))})["y"]
        return each.cast(pa.string()) if pa.types.is_large_string(each.type) else each


@dataclass(frozen=True)
class NumericLabels:
    """A regressor's labels: numbers, or durations or dates as their type's ticks."""

    values: Floats
    time_type: str | None = None

    @classmethod
    def of(cls, y: Any) -> "NumericLabels":
        labels = pd.Series(one_column(y, "y")).infer_objects()
        if isinstance(labels.dtype, np.dtype) and labels.dtype.kind in "mM":
            ticks = labels.to_numpy().astype(np.int64)
            return cls(np.where(labels.isna(), np.nan, ticks), labels.dtype.name)
        try:
            return cls(np.where(labels.isna(), np.nan, labels).astype(np.float64))
        except (TypeError, ValueError) as error:
            wanted = "numbers, durations, or dates with no zone"
            raise UserError(f"y must hold {wanted}: {error}.") from None

    def column(self) -> pa.ChunkedArray:
        return pa.chunked_array([self.values])


Labels = NDArray[Any] | Classes | NumericLabels
"""The labels beside a frame. A plain array is read as the column of a file is."""
