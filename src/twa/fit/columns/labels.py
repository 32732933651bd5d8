"""The label column, with its gaps and its classes or numbers, and the sample weights."""

from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from twa.errors import UserError
from twa.fit.columns.cells import GAPS, category, matched, readings, tidy, without_point
from twa.fit.columns.numbers import as_floats, read_numbers, units_in
from twa.fit.reading import limits
from twa.fit.reading.description import Roles, TaskName
from twa.fit.reading.table import Floats, Indices, Mask, Table, distinct, is_number, sample_of

LARGEST = 1e140
"""The largest numeric label, so that sums of squared errors stay finite."""


def unlabelled(table: Table, roles: Roles, notes: list[str]) -> Mask:
    """The rows with no label. `NA`, `None` and `?` are classes, unless the others are numbers."""
    name = roles.label
    cells = table.column(name)
    if table.declared(name) == "verbatim":
        return np.asarray(cells.is_null())
    is_empty, is_gap_word = _gaps_in_numbers(cells) if is_number(cells) else _gaps_in_text(cells)
    if matched(roles.category, [name]) or table.declared(name) == "category":
        return is_empty
    if is_gap_word.any():
        notes.append(f"Taken as gaps: {table.quoted(name, is_gap_word)}. --category keeps them.")
    return is_empty | is_gap_word


def _gaps_in_text(cells: pa.ChunkedArray) -> tuple[Mask, Mask]:
    """The empty cells, and those that have a word for a gap where the others have numbers."""
    texts, which = distinct(cells)
    is_empty = np.array([not tidy(text) for text in texts])[which]
    others = [text for text in texts if text.casefold() not in GAPS]
    if len(others) < 2 or not all(map(readings, others[:2000])):
        return is_empty, np.zeros_like(is_empty)
    return is_empty, np.array([text != "" and text.casefold() in GAPS for text in texts])[which]


def _gaps_in_numbers(cells: pa.ChunkedArray) -> tuple[Mask, Mask]:
    """The empty cells of a typed column, and the infinite ones, which stand for gaps."""
    values = as_floats(cells)
    is_empty = np.isnan(values)
    if len(np.unique(values[np.isfinite(values)])) < 2:
        return is_empty, np.zeros_like(is_empty)
    return is_empty, np.isinf(values)


class TaskIsOpen(UserError):
    """The labels are whole numbers, which may be counts or codes."""


def numeric_labels(table: Table, roles: Roles, notes: list[str]) -> Floats | None:
    """Each row's label or NaN, if the task is regression."""
    if (roles.task or _evident_task(table, roles)) == "classification":
        return None
    values = _as_numbers(table, roles)
    gaps = np.isnan(values)
    if gaps.mean() >= 0.5:
        raise UserError(f"--task regression needs numbers: see {table.quoted(roles.label, gaps)}.")
    if gaps.any():
        notes.append(f"Taken as gaps among numbers: {table.quoted(roles.label, gaps)}.")
    if np.nanmin(values) == np.nanmax(values):
        raise UserError(
            f"Every row has the label {np.nanmin(values):g}, so there is nothing to learn."
        )
    return values


def _evident_task(table: Table, roles: Roles) -> TaskName:
    """The task that the labels leave no doubt of."""
    name = roles.label
    count = len(pc.unique(table.column(name)))
    are_folders = all(sheet.photo_folder for sheet in table.sheets)
    if count <= 2 or are_folders or matched(roles.category, [name]):
        return "classification"
    # The decimal mark is worth a question only if the values will be used.
    values = _as_numbers(table, roles, usual_mark=".")
    gaps = np.isnan(values)
    different = np.unique(values[~gaps])
    if gaps.mean() >= 0.5 or len(different) + gaps.any() <= 2:
        return "classification"
    if (different % 1).any() or count > min(limits.CLASSES, _most_classes(table)):
        return "regression"
    if table.declared(name) == "category":
        return "classification"
    raise TaskIsOpen(
        f"'{name}' has {len(different):,} whole numbers from {different[0]:.15g} to "
        f"{different[-1]:.15g}. Give --task regression if they are amounts or counts, or "
        "--task classification if they are codes."
    )


def _as_numbers(table: Table, roles: Roles, usual_mark: str | None = None) -> Floats:
    unit = next(iter(units_in(sample_of(table.column(roles.label)))), "")
    return read_numbers(
        table, roles.label, roles.decimal, unit, usual_mark, only_if_likely=True, largest=LARGEST
    )[0]


def _most_classes(table: Table) -> float:
    """The most different labels that can be classes. With more, few of them recur."""
    return max(20, len(table) / 2)


def read_classes(table: Table, roles: Roles, notes: list[str]) -> tuple[list[str], Indices]:
    """The classes as they are usually spelled, in sorted order, and each row's."""
    texts, which = distinct(table.column(roles.label))
    advice = f"Is '{roles.label}' the label? It must be a class or a number, and not an id."
    limits.check(len(texts), limits.CLASSES, "different labels", advice)
    is_verbatim = table.declared(roles.label) == "verbatim"
    keys = texts if is_verbatim else [without_point(tidy(text)) for text in texts]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in sorted(zip(keys, texts, np.bincount(which).tolist(), strict=True)):
        spellings[key][text] += count
    classes = [counts.most_common(1)[0][0] for counts in spellings.values()]
    if len(classes) < 2:
        raise UserError(f"Every row has the label '{classes[0]}', so there is nothing to learn.")
    if len(classes) > _most_classes(table) and not roles.task:
        raise UserError(f"There are {len(classes):,} labels in {len(table):,} rows. {advice}")
    notes += _notes_on_classes(classes)
    numbers = {key: number for number, key in enumerate(spellings)}
    return classes, np.array([numbers[key] for key in keys])[which]


def _notes_on_classes(classes: list[str]) -> list[str]:
    """Notes on classes that may be one class, or no class."""
    alike = defaultdict(list)
    for name in classes:
        alike[category(name).rstrip(".") or name].append(f"'{name}'")
    groups = [names for names in alike.values() if len(names) > 1]
    notes = [
        f"The labels {' and '.join(names)} look alike, but count as different classes."
        for names in groups[:5]
    ]
    if words := [name for name in classes if name.casefold() in GAPS and name != "-"]:
        notes.append(
            f"The label '{words[0]}' is a class. If it means no label, name it with --gaps."
        )
    return notes


def read_sample_weights(table: Table, roles: Roles) -> Floats:
    assert roles.weight
    units = units_in(sample_of(table.column(roles.weight)))
    weights, _ = read_numbers(table, roles.weight, roles.decimal, units[0] if units else "")
    is_wrong = np.isnan(weights) | (weights < 0)
    if is_wrong.any():
        cells = table.quoted(roles.weight, is_wrong)
        raise UserError(f"Each row's weight must be a number from 0 up: see {cells}.")
    return weights
