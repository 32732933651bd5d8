"""Reading a table's new rows for a fitted model: their times, their cells and their photos."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from twa.data.encoding import ColumnFacts
from twa.data.pixels import as_shown, as_stored
from twa.errors import UserError
from twa.fit.card import ModelCard
from twa.fit.columns.columns import words_among
from twa.fit.columns.inputs import texts_of
from twa.fit.columns.numbers import read_numbers
from twa.fit.columns.photos import photo_chunks, photo_paths
from twa.fit.columns.times import read_times
from twa.fit.columns.zones import in_zone
from twa.fit.reading.description import Reading
from twa.fit.reading.table import Floats, Indices, Table, counted, distinct, ticks_in


@dataclass(frozen=True)
class TableCells:
    """A table's whole columns, as the `Cells` of `twa.fit.columns.schema`."""

    table: Table
    decimal: str | None

    def __len__(self) -> int:
        return len(self.table)

    def numbers(self, column: ColumnFacts) -> tuple[Floats, list[str]]:
        name = column["name"]
        values, _ = read_numbers(self.table, name, self.decimal, column["unit"], column["decimal"])
        notes = words_among(self.table, name, values) if np.isnan(values).any() else []
        return values * ticks_in(self.table.time_type(name), column.get("time_type")), notes

    def distinct(self, name: str) -> tuple[list[str], Indices]:
        return distinct(self.table.column(name))

    def texts(self, name: str) -> list[str]:
        return texts_of(self.table, name)

    def paths(self, name: str) -> Sequence[Path]:
        return photo_paths(self.table, name)


def instants_of(table: Table, card: ModelCard, reading: Reading, notes: list[str]) -> Floats:
    """Each row's own time. A row without one gets that of the last row that the model saw."""
    advice = "Give every row one time with --at."
    table.require(card.time, advice)
    fitted_format = card.periods.time_format
    instants, found_format = read_times(table, card.time, reading, notes, fitted_format)
    gaps = np.isnan(instants)
    if gaps.all():
        raise UserError(f"No row has a time. {advice}")
    if gaps.any():
        notes.append(
            f"The model's last period is used for {counted(int(gaps.sum()), 'row')} with no time "
            f"(first: {table.place(int(gaps.argmax()))})."
        )
    found, fitted = _kind_of_times(found_format), _kind_of_times(fitted_format)
    if found != fitted:
        raise UserError(
            f"The times in '{card.time}' are {found}, but the model's were {fitted}. "
            "Say what they are with --time-format."
        )
    instants = in_zone(card.periods.zone, table, card.time, instants, found_format, notes)
    return np.where(gaps, card.periods.end, instants)


def _kind_of_times(time_format: str) -> str:
    return "plain numbers" if time_format == "number" else "dates"


def pixels_of_photos(paths: Iterable[Path], card: ModelCard) -> NDArray[np.uint8]:
    """As fitting reads them, but with no period or label."""
    assert card.image_size
    photos = [("", 0, path) for path in paths]
    colours = as_shown if card.reads_photos_as_shown else as_stored
    chunks = photo_chunks(photos, card.image_size, torch.get_num_threads(), colours)
    return np.concatenate([chunk.inputs for chunk in chunks])
