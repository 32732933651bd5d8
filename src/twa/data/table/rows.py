"""A table's usable rows, each with its time, period and class."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from twa.data.table.cells import name_key
from twa.data.table.cutting import cut
from twa.data.table.description import Description
from twa.data.table.files import Indices, Mask, Table, read_table
from twa.data.table.labels import read_labels, unlabelled
from twa.data.table.periods import Floats, Periods
from twa.data.table.sheet import Search, counted
from twa.data.table.times import Times, read_times
from twa.errors import UserError, suggest


@dataclass(frozen=True)
class DatedRows:
    table: Table
    instants: Floats
    periods: Periods
    classes: list[str]
    labels: Indices
    notes: list[str]
    """Whatever was skipped, mended or guessed."""


def paths_of(description: Description) -> list[Path]:
    return [Path(file).expanduser() for file in description.files]


def read_rows(description: Description) -> DatedRows:
    search = Search(description.roles(), description)
    table, notes = read_table(paths_of(description), search), search.notes
    _check_columns(table, description)
    if not len(table):
        raise UserError(f"{description.files[0]} has a header, but no rows.")
    table = _without(table, unlabelled(table, description.label), "label", notes)
    times = read_times(table, description.time, description, notes)
    gaps = np.isnan(times.instants)
    table = _without(table, gaps, "time", notes)
    times = Times(times.instants[~gaps], times.format)
    is_guess = times.format == "number" and not description.time_format
    if is_guess and times.instants.min() > 20_000 and times.instants.max() < 60_000:
        notes.append(
            "The times are taken as plain numbers. For Excel's dates: --time-format excel."
        )
    classes, labels = read_labels(table, description.label, notes)
    periods = cut(times, description.period, description.test_from, notes)
    return DatedRows(table, times.instants, periods, classes, labels, notes)


def _check_columns(table: Table, description: Description) -> None:
    is_lost = all(table.lacking(name) for name in description.roles()) and not description.columns
    for name in description.roles():
        table.require(name, "If it has no header, name its columns with --columns." * is_lost)
    known = {name_key(name) for name in table.names}
    for flag in ("drop", "keep", "category"):
        for name in getattr(description, flag):
            if name_key(name) not in known:
                raise UserError(
                    f"--{flag}: there is no column '{name}'. {suggest(name, table.names)}"
                )


def _without(table: Table, gaps: Mask, what: str, notes: list[str]) -> Table:
    if gaps.all():
        raise UserError(f"No row has a {what}.")
    if gaps.any():
        first = table.place(int(gaps.argmax()))
        notes.append(f"Skipped: {counted(int(gaps.sum()), 'row')} with no {what} (first: {first}).")
    return table.only(~gaps)
