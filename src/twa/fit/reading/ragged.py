"""Rows of text that may lack cells, gathered into columns."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from twa.fit.reading import limits

_Places = NDArray[np.integer]


class RaggedRows:
    """Gaps take no memory until every row is in, so a table past the limits is refused early."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._count = self._width = 0
        self._batches: list[tuple[pa.ListArray, _Places | None]] = []

    def add(self, rows: Sequence[Sequence[str]], width: int, places: _Places | None = None) -> None:
        """`places` has the column of every cell in turn. Without it, rows fill from the left."""
        self._count += len(rows)
        self._width = max(self._width, width)
        limits.check_size(self._count, self._width, self._path)
        self._batches.append((pa.array(rows, pa.list_(pa.string())), places))

    def columns(self) -> list[pa.ChunkedArray]:
        """With a null for each cell that a row lacks. The rows are given up."""
        chunks: list[list[pa.Array]] = [[] for _ in range(self._width)]
        while self._batches:
            rows, places = self._batches.pop(0)
            cells = self._column_by_column(rows, places)
            for place, column in enumerate(chunks):
                column.append(cells.slice(place * len(rows), len(rows)))
        return [pa.chunked_array(column, pa.string()) for column in chunks]

    def _column_by_column(self, rows: pa.ListArray, places: _Places | None) -> pa.Array:
        cells = np.arange(len(rows.values))
        owners = rows.value_parent_indices().to_numpy()
        if places is None:
            places = cells - rows.offsets.to_numpy()[owners]
        sources = np.full((self._width, len(rows)), -1)
        sources[places, owners] = cells
        return rows.values.take(pa.array(sources.ravel(), mask=sources.ravel() < 0))
