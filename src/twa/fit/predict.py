"""Reading files for a fitted model, and predicting their rows."""

import json
from collections.abc import Sequence
from pathlib import Path

from twa.errors import UserError
from twa.fit.model import FittedModel
from twa.fit.reading.description import Reading
from twa.fit.reading.files import read_table
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Floats, Table
from twa.fit.report.metrics import are_no_and_yes


def read_for(
    model: FittedModel, files: Sequence[Path], reading: Reading, notes: list[str], label: str = ""
) -> Table:
    """The table in these files. With a `label`, the folders of photos are read as their classes.

    A file without a header has the columns that fitting was given. Fitting's encoding is not
    reused, since it would silently garble a later file in UTF-8.
    """
    card = model.card
    folders = [file for file in files if file.is_dir()]
    if folders and not card.image:
        example = folders[0] / "*.csv"
        raise UserError(f"{folders[0]} is a folder. Name the files in it, as in {example}")
    reading = reading.model_copy(update={"columns": reading.columns or card.header})
    request = ReadRequest(
        [card.time, *([label] if label else []), *model.schema.names],
        reading,
        card.label,
        notes,
        fitted_time_format=card.periods.time_format,
    )
    return read_table(files, request)


def predict(
    model: FittedModel, files: Sequence[Path], reading: Reading, at: str | None, notes: list[str]
) -> tuple[Table, Floats]:
    """The rows, and the model's `outputs`."""
    instant = None if at is None else model.card.instant_at(at)
    table = read_for(model, files, reading, notes)
    return table, model.outputs(table, reading, notes, instant)


def class_to_flag(model: FittedModel, threshold: float) -> int:
    """The one of two classes that a threshold is about: the same as in the model's report."""
    classes = model.card.classes
    if not 0 <= threshold <= 1:
        raise UserError(f"--threshold is a probability from 0 to 1, and not {threshold:g}.")
    if len(classes) != 2:
        predicts = f"has {len(classes)}" if classes else "predicts a number"
        raise UserError(f"--threshold needs two classes, and this model {predicts}.")
    if model.record and (sought := json.loads(model.record)["sought"]) is not None:
        return int(sought)
    if not are_no_and_yes(classes):
        raise UserError(
            f"This model has no report that says whether a threshold is for '{classes[0]}' or "
            f"'{classes[1]}'. Fit it again, or call its estimator's report before saving it."
        )
    return 1
