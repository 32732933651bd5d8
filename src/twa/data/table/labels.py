"""The label column."""

from collections import Counter, defaultdict

import numpy as np

from twa.data.table import limits
from twa.data.table.cells import category, is_gap, readings, tidy, without_point
from twa.data.table.files import Indices, Mask, Table, distinct
from twa.errors import UserError

_NO_LABEL = frozenset({"", "?", "nan", "null", "<na>", "\\n", "#n/a"})
"""`NA`, `None` and `-` may well be classes, unless the others are numbers."""


def unlabelled(table: Table, name: str) -> Mask:
    texts, which = distinct(table.column(name))
    advice = f"Is '{name}' the label? It must be a class, and not a measurement or an id."
    limits.check(len(texts), limits.CLASSES, "different labels", advice)
    others = [text for text in texts if not is_gap(text)]
    are_numbers = len(others) > 1 and all(map(readings, others))
    gaps = [is_gap(text) if are_numbers else tidy(text).casefold() in _NO_LABEL for text in texts]
    return np.array(gaps, bool)[which]


def read_labels(table: Table, name: str, notes: list[str]) -> tuple[list[str], Indices]:
    """The classes as they are usually spelled, in sorted order, and each row's."""
    texts, which = distinct(table.column(name))
    keys = [without_point(tidy(text)) for text in texts]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, text, count in sorted(zip(keys, texts, np.bincount(which).tolist(), strict=True)):
        spellings[key][tidy(text)] += count
    classes = [spelled.most_common(1)[0][0] for spelled in spellings.values()]
    if len(classes) < 2:
        raise UserError(f"Every row has the label '{classes[0]}', so there is nothing to learn.")
    if len(classes) > max(20, len(table) / 2):
        raise UserError(
            f"The column '{name}' has {len(classes):,} different values in {len(table):,} rows. "
            "The label must be a class, and not a measurement or an id."
        )
    alike = defaultdict(list)
    for each in classes:
        alike[category(each).rstrip(".") or each].append(f"'{each}'")
    notes += [
        f"The labels {' and '.join(names)} look alike, but count as different classes."
        for names in alike.values()
        if len(names) > 1
    ][:5]
    numbers = {key: number for number, key in enumerate(spellings)}
    return classes, np.array([numbers[key] for key in keys])[which]
