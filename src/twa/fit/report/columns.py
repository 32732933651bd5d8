"""The values whose drift is watched: a model's inputs, its labels and its predictions."""

from collections.abc import Iterable, Sequence

import numpy as np

from twa.data.encoding import ColumnFacts
from twa.fit.reading.table import Floats
from twa.fit.report.drift import Drift, Spread, Values, drift_of_share
from twa.fit.report.labelled import Labelled
from twa.fit.trees.features import Rows


def of_columns(columns: Sequence[ColumnFacts], rows: Rows) -> dict[str, Values]:
    found = {}
    for column, raw in zip(columns, rows.raw.T, strict=True):
        if column["kind"] == "number":
            found[column["name"]] = Values(raw.astype(np.float64) + column.get("origin", 0))
        elif column["kind"] == "category":
            found[column["name"]] = Values(raw, _names_by_code(column))
        elif column["kind"] == "words":
            found |= of_texts(column["name"], rows.words[column["name"]])
    return found


def of_texts(name: str, texts: Iterable[str]) -> dict[str, Values]:
    return {f"{name} (its length)": Values(np.array([len(text) for text in texts], np.float64))}


def of_labels(rows: Labelled) -> Values:
    return Values(rows.labels, dict(enumerate(rows.classes)) or None)


def drift_of_labels(spread: Spread, rows: Labelled, classes: Sequence[str] | None = None) -> Drift:
    """`classes` are those that the spread's codes count, if not the rows' own."""
    if not rows.classes:
        return spread.drift("the labels", of_labels(rows))
    code_of = {name: code for code, name in enumerate(classes or rows.classes)}
    codes = np.array([code_of.get(name, -1) for name in rows.classes])[rows.labels]
    return drift_of_share("the labels", spread, Values(codes))


def of_outputs(outputs: Floats, classes: Sequence[str], sought: int | None) -> Values:
    """The number, the probability of the sought class, or else the likeliest class."""
    if len(classes) > 2:
        return Values(outputs.argmax(axis=1).astype(np.float64), dict(enumerate(classes)))
    return Values(outputs[:, sought or 0])


def _names_by_code(column: ColumnFacts) -> dict[int, str]:
    if "all_values" in column:
        return dict(enumerate(column["all_values"]))
    return dict(zip(column["codes"], column["values"], strict=True))
