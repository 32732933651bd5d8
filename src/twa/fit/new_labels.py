"""Reading the labels of new rows as fitted models know them."""

from collections.abc import Sequence

import numpy as np

from twa.errors import UserError, suggest
from twa.fit.card import ModelCard
from twa.fit.columns.cells import GAPS, TRUTH_AS_NUMBER, category, tidy
from twa.fit.columns.labels import LARGEST
from twa.fit.columns.numbers import read_numbers, units_in
from twa.fit.columns.placeholders import placeholders
from twa.fit.reading import limits
from twa.fit.reading.description import Reading, Roles
from twa.fit.reading.frames import LABEL
from twa.fit.reading.table import Floats, Table, counted, distinct, is_filled, sample_of, ticks_in


def labels_for(
    cards: Sequence[ModelCard], table: Table, name: str, reading: Reading, notes: list[str]
) -> tuple[list[str], Floats]:
    """The classes of all the models and rows, and each row's class index or value.

    A row with no label gets NaN.
    """
    classes = list(dict.fromkeys(each for card in cards for each in card.classes))
    if name not in table.names:
        if name != LABEL:
            inputs = {cards[0].time, *(column["name"] for column in cards[0].columns)}
            hint = suggest(name, set(table.names) - inputs)
            hint = f" {hint} Name it with --label." if hint.startswith("Did") else ""
            notes.append(f"There is no column '{name}', so the rows have no labels.{hint}")
        return classes, np.full(len(table), np.nan)
    if classes:
        labels = _classes(classes, table, name, notes)
    else:
        labels = _numbers(cards[0], table, name, reading, notes)
    if gaps := int(np.isnan(labels).sum()):
        notes.append(f"Not scored: {counted(gaps, 'row')} with no label.")
    return classes, labels


def _numbers(
    card: ModelCard, table: Table, name: str, reading: Reading, notes: list[str]
) -> Floats:
    labels, is_given = np.full(len(table), np.nan), is_filled(table.column(name))
    if is_given.any():
        table, roles = table.only(is_given), Roles(time=card.time, label=name, **dict(reading))
        unit = next(iter(units_in(sample_of(table.column(name)))), "")
        values, _ = read_numbers(table, name, reading.decimal, unit, largest=LARGEST)
        if np.isnan(values).all():
            cells = table.quoted(name, np.isnan(values))
            raise UserError(f"The model predicts a number, and there is none in {cells}.")
        values = values * ticks_in(table.time_type(name), card.label_time_type)
        centre, scale = card.label_scale.get("centre", 0), card.label_scale.get("scale", 0)
        values[placeholders(table, values, roles, notes, [centre - scale, centre + scale])] = np.nan
        labels[is_given] = values
    return labels


def _classes(classes: list[str], table: Table, name: str, notes: list[str]) -> Floats:
    """Each row's index in `classes`, to which the labels that no model knows are added."""
    texts, which = distinct(table.column(name))
    limits.check(len(texts), limits.CLASSES, "different labels", f"Is '{name}' the label?")
    known, numbers = len(classes), []
    by_text = {each: number for number, each in enumerate(classes)}
    by_meaning = {_meaning(each): number for each, number in by_text.items()}
    for text in texts:
        number = by_text.get(text, by_meaning.get(_meaning(text)))
        if number is None and tidy(text).casefold() not in GAPS:
            number = by_meaning[_meaning(text)] = len(classes)
            classes.append(text)
        numbers.append(np.nan if number is None else number)
    labels = np.array(numbers, np.float64)[which]
    if (is_unknown := labels >= known).any():
        if not (labels < known).any():
            raise UserError(
                f"The model knows none of the labels: see {table.quoted(name, is_unknown)}. "
                f"Its own are such as '{classes[0]}' and '{classes[1]}'."
            )
        notes.append(
            f"Labels that no model knows, which count as errors: {table.quoted(name, is_unknown)}."
        )
    return labels


def _meaning(label: str) -> str:
    """A spelling of the label that is the same for True, true, 1 and 1.0."""
    return TRUTH_AS_NUMBER.get(category(label), category(label))
