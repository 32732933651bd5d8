"""A model exported by twa, with its preprocessing. It needs torch and numpy, and not twa.

    python model.zip rows.csv > predictions.csv

    sys.path.insert(0, "model.zip")
    from twa_model import Model
    Model().predict([{"column": "value"}])

Images also need pillow, and a transformer needs tokenizers.
"""

import csv
import io
import json
import sys
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from twa.data.preprocessing import Preprocessing
from twa.fit.columns.schema import Schema
from twa.fit.exported_rows import Row, RowCells, rows_in
from twa.fit.exported_times import TimeReader
from twa.fit.exported_timetable import Timetable
from twa.fit.trees.committee import Committee
from twa.fit.trees.features import Rows
from twa.fit.trees.links import link_for
from twa.models.terms import token_numbers
from twa.scores.intervals import bounds
from twa.scores.objectives import Classification, Regression

_ROWS_IN_A_BATCH, _ROWS_IN_A_TABLES_BATCH = 128, 4096


class Export:
    """Rows are mappings from column names to values, or a pandas DataFrame."""

    archive = Path(__file__).parents[1]

    def __init__(self, archive: str | Path | None = None) -> None:
        with zipfile.ZipFile(archive or self.archive) as files:
            packed = {Path(name).name: files.read(name) for name in files.namelist()}
        self.about = about = json.loads(packed["model.json"])
        self.classes: list[Any] = about.get("labels", about["classes"])
        self._schema = Schema(about["columns"], about["text"], about["image"])
        crop = about["sample"][-1] if about["image"] else None
        self._preprocessing = Preprocessing(about["columns"], crop=crop)
        self.network = torch.export.load(io.BytesIO(packed["network.pt2"])).module()
        self._committee = None
        if "trees.npz" in packed:
            link = link_for(len(self.classes), about["label_scale"])
            self._committee = Committee.from_bytes(packed["trees.npz"], about["columns"], link)
        self._timetable = None
        if "timetable.npz" in packed:
            mixes_outputs = about["mixes"] == "outputs"
            self._timetable = Timetable.from_bytes(packed["timetable.npz"], mixes_outputs)
        if about["tokenizer"]:
            from tokenizers import Tokenizer

            self._tokenizer = Tokenizer.from_str(packed["tokenizer.json"].decode())

    def predict(self, rows: Iterable[Row]) -> list[Any]:
        if not self.classes:
            predictions = self.intervals(rows)[:, 0]
            return predictions.tolist() if predictions.dtype == float else list(predictions)
        return [self.classes[best] for best in self.probabilities(rows).argmax(axis=1)]

    def probabilities(self, rows: Iterable[Row]) -> NDArray[np.float32]:
        """A column for each of `classes`."""
        if not self.classes:
            raise ValueError("This model predicts a number. Use predict or intervals.")
        return self._outputs(rows)[0].astype(np.float32)

    def intervals(self, rows: Iterable[Row]) -> NDArray[Any]:
        """For a number: its prediction, and the low and high ends of its 90 % interval."""
        if self.classes:
            raise ValueError("This model predicts a class. Use predict or probabilities.")
        outputs, instants = self._outputs(rows)
        ahead = self.about.get("ahead", 0.0)
        if self._timetable:
            end = self.about["instant"]
            ahead = (instants - end) / (end - self.about["times"]["first"])
        numbers = bounds(outputs[:, 0], self.about["interval"], ahead)
        if time_type := self.about.get("label_time_type"):  # Durations or dates, in their ticks.
            return numbers.round().astype(np.int64).astype(time_type)
        return numbers

    def inputs(self, rows: list[Row]) -> torch.Tensor:
        """What `network` takes."""
        return self._inputs(self._read(_records(rows)).raw)

    @torch.no_grad()
    def _outputs(self, rows: Iterable[Row]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each row's probabilities or number, and its instant."""
        records = _records(rows)
        if not records:
            return np.empty((0, len(self.classes) or 1)), np.empty(0)
        read = self._read(records)
        by_time = np.argsort(read.instants, kind="stable")  # So that weights are seldom mixed.
        size = _ROWS_IN_A_TABLES_BATCH if self._timetable else _ROWS_IN_A_BATCH
        batches = (
            read.only(by_time[start : start + size]) for start in range(0, len(by_time), size)
        )
        logits = torch.cat([self._logits(batch) for batch in batches])[by_time.argsort()]
        objective = Classification() if self.classes else Regression(**self.about["label_scale"])
        outputs = objective.for_users(logits).double().numpy()
        return self._committee(outputs, read) if self._committee else outputs, read.instants

    def _logits(self, batch: Rows) -> torch.Tensor:
        inputs = self._inputs(batch.raw)
        if self._timetable:
            return self._timetable.outputs(self.network, inputs, batch.instants)
        return self.network(inputs)

    def _instants(self, cells: RowCells) -> tuple[NDArray[np.float64], list[str]]:
        """And warnings on them."""
        about, notes = self.about, []
        if not self._timetable:
            if cells.has_times and about["kind"] == "features":
                notes.append(
                    f"The rows' times in '{about['time']}' are ignored: this export is for "
                    f"{about['at']}. One made without --at uses each row's own."
                )
            instant = about.get("instant", 0.0)  # Format 1 has no use for it.
            return np.full(len(cells), instant), notes
        if not cells.has_times:
            raise ValueError(f"The rows have no times in a column '{about['time']}'.")
        times, (texts, which) = about["times"], cells.distinct(about["time"])
        reader = TimeReader(times["format"], times["patterns"], times["zone"])
        instants = np.array([reader(text) for text in texts])[which]
        for count, what in (
            (np.isnan(instants).sum(), "missing, and get the model's last period"),
            ((instants >= times["untested_from"]).sum(), "beyond the horizon that was tested"),
            ((instants < times["first"]).sum(), "before the first period"),
        ):
            if count:
                notes.append(f"{count:,} of the times are {what}.")
        return np.where(np.isnan(instants), about["instant"], instants), notes

    def _read(self, rows: Sequence[Row]) -> Rows:
        """All rows are read together, since one may show how the others are spelled."""
        notes: list[str] = []
        cells = RowCells(rows, self.about)
        instants, on_times = self._instants(cells)
        samples = self._schema.samples(cells, instants, notes)
        words = self._schema.words(cells, notes)
        for note in notes + on_times:
            warnings.warn(note, stacklevel=4)
        return Rows(samples, instants, words)

    def _inputs(self, samples: Any) -> torch.Tensor:
        if self.about["text"]:
            return self._tokens(list(samples))
        if self.about["image"]:
            return self._preprocessing(self._pixels(samples)).contiguous()
        return self._preprocessing(samples)

    def _tokens(self, texts: list[str]) -> torch.Tensor:
        if self.about["tokenizer"]:
            return torch.tensor([each.ids for each in self._tokenizer.encode_batch(texts)])
        rows = [token_numbers(text, **self.about["terms"]) for text in texts]
        width = max(2, *map(len, rows))  # The network was traced for widths from 2 up.
        return torch.tensor([row + [0] * (width - len(row)) for row in rows])

    def _pixels(self, paths: Iterable[Any]) -> NDArray[np.uint8]:
        # Only photos need pillow.
        from twa.data.pixels import as_shown, as_stored, read_pixels, upright_square

        resize = upright_square(self.about["image_size"])
        colours = as_shown if self.about.get("reads_photos_as_shown") else as_stored
        return np.stack([read_pixels(path, resize, colours) for path in paths])


def _records(rows: Any) -> list[Row]:
    return list(rows.to_dict("records") if hasattr(rows, "to_dict") else rows)


def __getattr__(name: str) -> type[Export]:
    """`Model` is that of the first export on sys.path, although Python imports only one."""
    if name != "Model":
        raise AttributeError(name)
    for place in filter(zipfile.is_zipfile, sys.path):
        if zipfile.Path(place, "twa_model/model.json").exists():
            return type("Model", (Export,), {"archive": Path(place).absolute()})
    return Export


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        model = Export()
        with warnings.catch_warnings(record=True) as notes:
            lines = _csv_lines(model, rows_in(Path(sys.argv[1]), model.about))
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"Error: {error}")
    for note in notes:
        print("Warning:", note.message, file=sys.stderr)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        # Python quotes a carriage return only if it ends the lines too.
        has_return = any("\r" in name for name in lines[0])
        csv.writer(output, lineterminator="\r\n" if has_return else "\n").writerows(lines)


def _csv_lines(model: Export, rows: Iterable[Row]) -> list[list[str]]:
    """What `twa predict` writes: a header, and a line for each row."""
    if not model.classes:
        lines = [["prediction", "low", "high"]]
        for numbers in model.intervals(rows):
            lines.append([str(number) for number in numbers])
        return lines
    lines = [["prediction", *(f"p({label})" for label in model.about["classes"])]]
    for shares in model.probabilities(rows):
        label = model.about["classes_in_csv"][shares.argmax()]
        lines.append([label, *map(str, shares)])
    return lines
