"""Writing predictions in the format that a file's name says."""

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
from xopen import xopen

from twa.errors import UserError, suggest
from twa.fit.columns.cells import matched
from twa.fit.model import FittedModel
from twa.fit.reading.table import Floats, Indices, Table
from twa.system.files import write_through
from twa.system.spreadsheet import csv_of

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_PARQUET, _JSON = (".parquet", ".pq"), (".json", ".jsonl", ".ndjson")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z")
_OTHER_FORMATS = (".feather", ".arrow", ".orc", ".pkl", ".npy", ".h5", ".html")


def check_format(path: Path | None) -> None:
    """Refuse a name that suggests a format which is not written, so that it does not get CSV."""
    suffixes = Path(path.name.lower()).suffixes[-2:] if path else []
    if any(suffix in (*_SPREADSHEETS, *_ARCHIVES, *_OTHER_FORMATS) for suffix in suffixes):
        raise UserError(f"{path} names a format that is not written. Use .csv, .parquet or .jsonl.")


def carried_columns(rows: Table, names: Sequence[str]) -> pd.DataFrame:
    """The columns to copy into the output. A CSV file's stay text, so that 007 keeps its zeros."""
    found = matched(names, rows.names)
    for name in names:
        if name not in found:
            raise UserError(f"--carry: there is no column '{name}'. {suggest(name, rows.names)}")
    columns = {found[name]: rows.column(found[name]) for name in names}
    return pd.DataFrame(
        {n: c.to_pandas(types_mapper=_nullable_integer) for n, c in columns.items()}
    )


def _nullable_integer(kind: pa.DataType) -> pd.ArrowDtype | None:
    """A nullable type for integers, since a gap would turn them into floats and round long ids."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None


def write_predictions(
    path: Path | None,
    model: FittedModel,
    outputs: Floats,
    decisions: Indices,
    photos: Sequence[str],
    carried: pd.DataFrame,
) -> None:
    """Write to `path`, or else to standard output.

    `decisions` has each row's class, if there are any. `photos` name the rows read from folders.
    """
    table = model.as_frame(outputs, decisions)
    if photos and len(photos) == len(table):
        table["photo"] = list(photos)
    if twice := [name for name in carried if name in table]:
        raise UserError(f"--carry: the output has a column '{twice[0]}' of its own.")
    table = pd.concat([carried, table], axis=1) if len(carried.columns) else table
    if path is None:
        sys.stdout.write(_as_csv(table, model, decisions, ","))
        return

    suffix, compression = _suffixes_of(path)
    if suffix in _PARQUET:
        content = _as_parquet(table)
    elif suffix in _JSON:
        content = _as_json(table, in_lines=suffix != ".json").encode()
    else:
        content = _as_csv(table, model, decisions, "\t" if suffix == ".tsv" else ",").encode()
    write_through(path, _compressed(content, compression) if compression else content)


def _suffixes_of(path: Path) -> tuple[str, str | None]:
    """The suffix of the format, and that of any compression."""
    name = Path(path.name.lower())
    if name.suffix in _COMPRESSED:
        return Path(name.stem).suffix, name.suffix
    return name.suffix, None


def _as_parquet(table: pd.DataFrame) -> bytes:
    if table["prediction"].dtype == object:  # Text, or whole numbers of more than 64 bits.
        table = table.astype({"prediction": str})
    return table.to_parquet()


def _as_json(table: pd.DataFrame, in_lines: bool) -> str:
    """The rows as JSON, with ISO dates and durations. pandas' own writer would round numbers."""
    encode = json.JSONEncoder(separators=(",", ":"), default=_iso_or_text).encode
    records = table.astype(object).where(table.notna(), None).to_dict("records")
    return "".join(f"{encode(record)}\n" for record in records) if in_lines else encode(records)


def _iso_or_text(value: object) -> str:
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


def _as_csv(table: pd.DataFrame, model: FittedModel, decisions: Indices, separator: str) -> str:
    """The rows as CSV. Labels are spelled as in the data, but none may run as a formula."""
    classes = model.card.classes
    if classes and not model.card.label_time_type:
        table = table.assign(prediction=[classes[best] for best in decisions])
    return csv_of(table, separator)


def _compressed(content: bytes, suffix: str) -> bytes:
    packed = io.BytesIO()
    with xopen(packed, "wb", format=suffix.removeprefix("."), threads=0) as stream:
        stream.write(content)
    return packed.getvalue()
