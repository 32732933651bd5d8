"""CSV files in which text stays text."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from twa.system.files import replacing

if TYPE_CHECKING:
    import pandas as pd


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([inert(value) for value in row] for row in (header, *rows))


def csv_of(table: "pd.DataFrame", separator: str = ",") -> str:
    """The rows as CSV text. Numbers have all their digits."""
    table = table.rename(columns=inert)
    for name in [name for name, kind in table.dtypes.items() if kind.kind == "O"]:
        table[name] = table[name].map({each: _cell(each) for each in table[name].dropna().unique()})
    text = table.to_csv(sep=separator, index=False)
    if "\r" in text:  # Python does not quote a cell for that, and readers end the line there.
        return table.to_csv(sep=separator, index=False, quoting=csv.QUOTE_NONNUMERIC)
    return text


def _cell(value: Any) -> Any:
    """A value as a CSV cell. A lone sign is no formula, and is a common label."""
    return value if value in ("+", "-", "=", "@") else inert(value)


def inert(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not (isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))):
        return None if value != value else value
    try:
        float(value)
    except ValueError:
        return f"'{value}"
    return value
