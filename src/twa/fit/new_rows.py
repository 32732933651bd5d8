"""The times and the photos of new rows, read as a model's card says."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from twa.data.pixels import as_shown, as_stored
from twa.fit.card import ModelCard
from twa.fit.columns.inputs import photo_chunks
from twa.fit.columns.schema import TableCells as TableCells
from twa.fit.columns.times import FittedTimes
from twa.fit.reading.description import Reading
from twa.fit.reading.table import Floats, Table


def instants_of(table: Table, card: ModelCard, reading: Reading, notes: list[str]) -> Floats:
    """Each row's own time. A row without one gets that of the last row that the model saw."""
    periods = card.periods
    fitted = FittedTimes(card.time, periods.time_format, periods.zone, periods.end)
    return fitted.read(table, reading, notes, "Give every row one time with --at.")


def pixels_of_photos(paths: Iterable[Path], card: ModelCard) -> NDArray[np.uint8]:
    """The photos' pixels, decoded as at fitting."""
    assert card.image_size
    photos = [("", 0, path) for path in paths]
    colours = as_shown if card.reads_photos_as_shown else as_stored
    chunks = photo_chunks(photos, card.image_size, torch.get_num_threads(), colours)
    return np.concatenate([chunk.inputs for chunk in chunks])
