"""What `twa score` does."""

import argparse
from itertools import takewhile
from pathlib import Path

from twa.cli._table import check_output, configure_output, given, terminal_width, warn
from twa.errors import UserError
from twa.fit.folder import FitFolder
from twa.fit.model import FittedModel
from twa.fit.model_files import is_model_folder
from twa.fit.predict import read_for
from twa.fit.reading.description import Reading
from twa.fit.reading.frames import LABEL
from twa.fit.reading.photo_folders import has_classes
from twa.fit.reading.table import Table
from twa.fit.report.score_report import DRIFT_COLUMNS, FIRST_COLUMNS
from twa.fit.scoring import label_of, score
from twa.settings.base import checked
from twa.system.files import write_through
from twa.system.spreadsheet import csv_of

REFIT_IS_DUE = 3
"""The exit status of --fail-if-due. 1 is an error, and 2 a wrong flag."""
_OWN_STARTS = (",".join(FIRST_COLUMNS), ",".join(DRIFT_COLUMNS))
"""The beginnings of the tables that `twa score` writes, and so may overwrite."""


def score_files(arguments: argparse.Namespace) -> int:
    paths: list[Path] = [*arguments.folders, arguments.data]
    first, *rest = paths
    folders = [first, *takewhile(_holds_a_model, rest)]
    data = rest[len(folders) - 1 :]
    if not data:
        raise UserError("Name the data after the models, as in: twa score DIR new.csv")
    page, table = _outputs(arguments.output, folders, data)
    models = {str(folder): FittedModel.load(folder) for folder in folders}
    label = label_of(models)
    label = arguments.label or label
    reading = checked(Reading, given(arguments, Reading.model_fields), "")

    model, notes = models[str(first)], list[str]()
    photos = [path for path in data if path.is_dir()]
    is_labelled = all(has_classes(folder, model.card.classes) for folder in photos)
    rows = read_for(model, data, reading, notes, label if photos and is_labelled else "")
    if arguments.label:
        Table(rows.sheets, [label]).require(label)
    elif label == LABEL and label not in rows.names:
        rows.notes.append("An estimator's model does not know its label's column. See --label.")
    report = score(models, rows, label, reading, [path.name for path in data])
    write_through(page, report.html.encode())
    write_through(table, csv_of(report.scores).encode())

    warn(report.notes)
    configure_output(errors="backslashreplace")
    print(report.for_terminal(terminal_width()), f"\nPage:  {page}\nTable: {table}", sep="\n")
    if arguments.fail_if_due and "period" not in report.scores:
        raise UserError(
            "--fail-if-due needs labels: drift alone does not show that a refit is due."
        )
    return REFIT_IS_DUE if arguments.fail_if_due and report.is_refit_due else 0


def _holds_a_model(path: Path) -> bool:
    return is_model_folder(path) or FitFolder(path).marker.exists()


def _outputs(page: Path, folders: list[Path], data: list[Path]) -> tuple[Path, Path]:
    """The paths of the page and of its table, once it is clear that both may be written."""
    if page.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"-o names the page, and must end in .html. {page} does not.")
    table = page.with_suffix(".csv")
    for folder in folders:
        for path in page, table:
            check_output(path, folder, data)
    if table.is_file():  # The user did not name this one.
        with table.open(errors="replace") as file:
            if not file.readline().startswith(_OWN_STARTS):
                raise UserError(f"{table} is not from twa score. Name another page with -o.")
    return page, table
