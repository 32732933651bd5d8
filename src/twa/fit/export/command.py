"""An export's command, `python FILE.zip rows.csv`. It prints what `twa predict` does."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from twa.errors import UserError
from twa.fit.export.model import Export, ReadingFlags
from twa.fit.reading.files import read_table
from twa.fit.reading.request import ReadRequest
from twa.fit.reading.table import Floats
from twa.system.spreadsheet import csv_of


def main() -> None:
    files, flags = _arguments()
    notes: list[str] = []
    try:
        model = Export()
        predictions = _as_frame(model, _outputs(model, files, flags, notes))
    except (OSError, ValueError) as error:
        sys.exit(f"Error: {error}")
    except ModuleNotFoundError as error:  # Some files and models need a library of their own.
        sys.exit(f"Error: This needs {error.name}, which is not installed.")
    for note in notes:
        print("Warning:", note, file=sys.stderr)
    sys.stdout.buffer.write(csv_of(predictions).encode())


def _arguments() -> tuple[list[Path], ReadingFlags]:
    parser = argparse.ArgumentParser(
        description="Print this model's predictions as CSV. The flags are those of twa predict.",
        argument_default=argparse.SUPPRESS,
    )
    parser.add_argument("files", nargs="+", type=Path, metavar="DATA", help="a table")
    parser.add_argument(
        "--columns",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="A,B,...",
    )
    parser.add_argument("--time-format")
    parser.add_argument("--decimal", choices=["point", "comma"])
    parser.add_argument("--encoding")
    parser.add_argument("--sheet", nargs="+", action="extend", metavar="NAME")
    parser.add_argument("--gaps", nargs="+", action="extend", metavar="WORD")
    given = vars(parser.parse_args())
    return given.pop("files"), ReadingFlags(**given)


def _outputs(model: Export, files: list[Path], flags: ReadingFlags, notes: list[str]) -> Floats:
    about = model.about
    if folder := next(filter(Path.is_dir, files), None):
        raise UserError(f"{folder} is a folder. An export reads tables alone.")
    reading = replace(flags, columns=flags.columns or about["header"]).as_reading()
    request = ReadRequest([about["time"], *about["inputs"]], reading, about["label"], notes)
    return model.outputs(read_table(files, request), reading, notes)


def _as_frame(model: Export, outputs: Floats) -> pd.DataFrame:
    """`prediction`, then a column `p(LABEL)` for each class, or else `low` and `high`."""
    names = model.about["classes"]
    if not names:
        return pd.DataFrame(model.in_own_type(outputs), columns=["prediction", "low", "high"])
    frame = pd.DataFrame(outputs, columns=[f"p({name})" for name in names])
    labels = model.classes if model.about["label_time_type"] else names
    frame.insert(0, "prediction", [labels[best] for best in outputs.argmax(axis=1)])
    return frame
