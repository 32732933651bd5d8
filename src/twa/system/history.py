"""A training's history: a CSV file that gains a line at each validation."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from twa.errors import UserError
from twa.system.spreadsheet import inert, write_csv

TERM = "loss_"
"""It starts the name of each column that holds a term of the loss."""


class HistoryFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._columns: list[str] = []
        self._written = 0

    def rewrite(self, entries: Sequence[Mapping[str, Any]]) -> None:
        self._columns = list(dict.fromkeys(key for entry in entries for key in entry))
        write_csv(self._path, self._columns, map(self._row, entries))
        self._written = len(entries)

    def update(self, entries: Sequence[Mapping[str, Any]]) -> None:
        """Write the new ones of `entries`. The first call replaces an earlier attempt's."""
        new = entries[self._written :]
        has_new_column = any(key not in self._columns for entry in new for key in entry)
        if has_new_column or not self._path.exists():
            self.rewrite(entries)
            return
        try:
            with self._path.open("a", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(map(self._row, new))
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror or error}.") from None
        self._written = len(entries)

    def _row(self, entry: Mapping[str, Any]) -> list[Any]:
        return [inert(entry.get(column)) for column in self._columns]


def read_curves(path: Path) -> dict[str, dict[int, float]]:
    """Each column's numbers by their step. A line that is still being written is left out."""
    curves: dict[str, dict[int, float]] = {}
    try:
        whole_lines = path.read_bytes().rpartition(b"\n")[0].decode()
        for entry in csv.DictReader(io.StringIO(whole_lines)):
            step = int(entry.pop("step"))
            for column, value in entry.items():
                if value and column != "phase":
                    curves.setdefault(column, {})[step] = float(value)
    except (KeyError, TypeError, ValueError, csv.Error):
        raise UserError(f"{path} is not a training's history, or is damaged.") from None
    return curves
