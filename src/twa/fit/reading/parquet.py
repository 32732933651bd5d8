"""A Parquet file as a sheet. Its size is checked before it is unpacked."""

from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from twa.fit.reading import limits
from twa.fit.reading.arrow import flattened, typed_sheet
from twa.fit.reading.table import Sheet


def parquet_cells(file: IO[bytes]) -> int:
    about = parquet.read_metadata(file)
    return int(about.num_rows * about.num_columns)


def parquet_sheet(path: Path, file: IO[bytes], notes: list[str]) -> Sheet:
    about = parquet.read_metadata(file)
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(about.num_columns)]
    values = sum(chunk.num_values for chunk in chunks)
    limits.check_size(values // max(1, about.num_columns), about.num_columns, path)
    limits.check_bytes(8 * values + sum(group.total_byte_size for group in groups), path)

    # Text is read as dictionaries, so that its size is known before it is repeated in each row.
    texts = [chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    file.seek(0)
    content = pa.BufferReader(file.read())
    table = flattened(parquet.ParquetFile(content, read_dictionary=texts).read())
    limits.check_bytes(sum(map(_bytes_of_text, table.columns)), path)
    return typed_sheet(path, table, notes)


def _bytes_of_text(cells: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(cells.type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in cells.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)
