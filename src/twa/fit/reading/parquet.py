"""A Parquet file as a sheet, with a check of its size before it is unpacked."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from twa.errors import UserError
from twa.fit.reading import limits
from twa.fit.reading.arrow import flattened, typed_sheet
from twa.fit.reading.table import Sheet


def parquet_sheet(path: Path, content: bytes, notes: list[str]) -> Sheet:
    try:
        return typed_sheet(path, _read(path, pa.BufferReader(content)), notes)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} cannot be read: {' '.join(str(error).split())[:200]}") from None


def _read(path: Path, file: pa.BufferReader) -> pa.Table:
    about = parquet.read_metadata(file)
    groups = [about.row_group(index) for index in range(about.num_row_groups)]
    chunks = [group.column(index) for group in groups for index in range(about.num_columns)]
    values = sum(chunk.num_values for chunk in chunks)
    limits.check_size(values // max(1, about.num_columns), about.num_columns, path)
    limits.check_bytes(8 * values + sum(group.total_byte_size for group in groups), path)

    # Text is read as dictionaries, so that its size is known before it is repeated in each row.
    texts = [chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"]
    table = flattened(parquet.ParquetFile(file, read_dictionary=texts).read())
    limits.check_bytes(sum(map(_bytes_of_text, table.columns)), path)
    return table


def _bytes_of_text(cells: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(cells.type):
        return 0
    lengths = (pc.binary_length(chunk.dictionary).take(chunk.indices) for chunk in cells.chunks)
    return sum(pc.sum(each).as_py() or 0 for each in lengths)
